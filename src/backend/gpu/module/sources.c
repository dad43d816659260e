/* Embedding the kernels' files, and joining them into programs. */
#include "backend/gpu/module/sources.h"

#include <stdio.h>

/* The assembler reads the file, so that nothing has to be generated. A file may serve several
 * programs. */
#define EMBED(symbol, file)                                                                        \
    __asm__(".ifndef " #symbol "\n.pushsection .rodata\n.hidden " #symbol "\n" #symbol             \
            ":\n.incbin \"backend/gpu/kernels/" file "\"\n.byte 0\n.popsection\n.endif");          \
    extern const char(symbol)[] __attribute__((visibility("hidden")));
#define EMBED_KERNEL(name, kernel, ...) EMBED(kernel##_source, #kernel ".cl")
#define LIST_KERNEL(name, kernel, ...) kernel##_source,

EMBED(dialect_source, "dialect.h")
EMBED(parameters_source, "parameters.h")
EMBED(common_source, "common.cl")
FV_GPU_PROGRAMS(EMBED_KERNEL)

fv_status fv_gpu_source(fv_gpu_program program, char **text)
{
    static const char *const sources[] = {FV_GPU_PROGRAMS(LIST_KERNEL)};
    const fv_gpu_program_facts *facts = fv_gpu_facts_of(program);
    const int *variant = facts->variant;
    int length =
        asprintf(text,
                 "#define THREADS %d\n#define VARIANT_0 %d\n#define VARIANT_1 %d\n"
                 "#define VARIANT_2 %d\n#define VARIANT_3 %d\n"
                 "#line 1 \"dialect.h\"\n%s#line 1 \"parameters.h\"\n%s"
                 "#line 1 \"common.cl\"\n%s#line 1 \"%s.cl\"\n%s",
                 facts->threads, variant[0], variant[1], variant[2], variant[3], dialect_source,
                 parameters_source, common_source, facts->kernel, sources[program]);
    return length < 0 ? FV_FAIL_MEMORY() : FV_OK;
}
