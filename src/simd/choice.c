/* Asking the CPU and FOVEA_ISA for an instruction set. */
#include "simd/choice.h"

#include "base/text.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#ifdef __x86_64__
#include <cpuid.h>
#else
#include <sys/auxv.h>
#endif

/* Best first. */
static const fv_cpu_choice choices[] = {
#ifdef __x86_64__
    {"amx", FV_SET_AVX512, FV_BY_TILES},
    {"avx512vnni", FV_SET_AVX512, FV_BY_DOTS},
    {"avx512", FV_SET_AVX512},
    {"avxvnni", FV_SET_AVX2, FV_BY_DOTS},
    {"avx2", FV_SET_AVX2},
    {"c", FV_SET_C},
    {"unfused", FV_SET_UNFUSED},
#else
    {"neondot", FV_SET_NEON, FV_BY_DOTS},
    {"neon", FV_SET_NEON},
    {"c", FV_SET_C},
#endif
};

#ifdef __x86_64__
static fv_instruction_set best_set(void)
{
    if (!__builtin_cpu_supports("fma"))
        return FV_SET_UNFUSED;
    if (!__builtin_cpu_supports("avx2")) /* F16C came before it, and is not asked for */
        return FV_SET_C;
#ifndef FV_EMULATE_AVX512
    if (!__builtin_cpu_supports("avx512bw") || !__builtin_cpu_supports("avx512vl"))
        return FV_SET_AVX2;
#endif
    return FV_SET_AVX512;
}

static bool has_products(const fv_cpu_choice *choice)
{
    enum { AVX_VNNI = 1 << 4, AMX_INT8 = 1 << 25 };
    unsigned a = 0, b = 0, c = 0, d = 0;
    if (choice->set == FV_SET_AVX2)
        return __get_cpuid_count(7, 1, &a, &b, &c, &d) && (a & AVX_VNNI);
    if (choice->products == FV_BY_TILES &&
        !(__get_cpuid_count(7, 0, &a, &b, &c, &d) && (d & AMX_INT8) &&
          __builtin_cpu_supports("avx512vbmi")))
        return false;
    return __builtin_cpu_supports("avx512vnni");
}
#else
static fv_instruction_set best_set(void)
{
    return FV_SET_NEON;
}

static bool has_products(const fv_cpu_choice *choice)
{
    (void)choice;
    return getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
}
#endif

/* NULL past the last. The CPU is asked once, since that is slow in a virtual machine. */
static const fv_cpu_choice *supported(size_t index)
{
    static atomic_uint known;
    unsigned bits = known;
    if (!bits) {
        for (size_t i = 0; i < FV_COUNT_OF(choices); i++)
            if (choices[i].set >= best_set() && (!choices[i].products || has_products(&choices[i])))
                bits |= 1U << i;
        known = bits;
    }
    for (size_t i = 0; i < FV_COUNT_OF(choices); i++)
        if ((bits >> i & 1) && !index--)
            return &choices[i];
    return NULL;
}

const char *fv_cpu_isa_name(size_t index)
{
    return supported(index) ? supported(index)->name : NULL;
}

fv_status fv_cpu_choose(const fv_cpu_choice **choice)
{
    const char *wanted = getenv("FOVEA_ISA");
    fv_phrase known = {""};
    for (size_t i = 0; (*choice = supported(i)); i++) {
        if (!wanted || !*wanted || fv_is_word(wanted, (*choice)->name))
            return FV_OK;
        fv_phrase_append(&known, "%s%s", i ? ", " : "", (*choice)->name);
    }
    return FV_FAIL(FV_ERROR_NOT_FOUND, "FOVEA_ISA is '%s', but this CPU has: %s", wanted,
                   known.text);
}

fv_status fv_instruction_set_choose(fv_instruction_set *set)
{
    const fv_cpu_choice *choice;
    FV_TRY(fv_cpu_choose(&choice));
    *set = choice->set;
    return FV_OK;
}
