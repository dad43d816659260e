/* What CUDA C++ has beyond C++, as far as the kernels use it. The fake NVRTC puts this before a
 * program, and FAKE_EXPORT after it. */
#include "kernel.h"

#include <math.h>
#include <utility>

#undef INFINITY /* NVRTC has none */

static fake_thread fake_running;

struct fake_index {
    unsigned x;
};

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(threads)
#define __shared__ static /* one group runs at a time */
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __syncthreads() fake_running.wait_at_barrier()
#define blockIdx (fake_index{fake_running.group})
#define threadIdx (fake_index{fake_running.index})

struct alignas(16) float4 {
    float x, y, z, w;
};

struct alignas(8) ushort4 {
    unsigned short x, y, z, w;
};

static inline float4 make_float4(float x, float y, float z, float w)
{
    return {x, y, z, w};
}

static inline ushort4 make_ushort4(unsigned short x, unsigned short y, unsigned short z,
                                   unsigned short w)
{
    return {x, y, z, w};
}

template <typename Number> static inline Number min(Number a, Number b)
{
    return b < a ? b : a;
}

template <typename Number> static inline Number max(Number a, Number b)
{
    return a < b ? b : a;
}

static inline float __int_as_float(int bits)
{
    float value;
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
}

static inline int atomicAdd(int *counter, int step)
{
    return (*counter += step) - step;
}

/* The two lines of PTX in dialect.h, which both lie between variables of these names. */
#define asm(...)                                                                                   \
    (!__builtin_strcmp(#__VA_ARGS__, R"("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits))")         \
         ? (void)(value = fake_running.from_half(bits))                                            \
     : !__builtin_strcmp(#__VA_ARGS__, R"("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value))")    \
         ? (void)(bits = fake_running.to_half(value))                                              \
         : __builtin_trap())

template <typename... Parameters, size_t... numbers>
static void fake_call(void (*kernel)(Parameters...), void *const *arguments,
                      std::index_sequence<numbers...>)
{
    kernel(*static_cast<Parameters *>(arguments[numbers])...);
}

template <auto kernel, typename... Parameters>
static fake_kernel fake_describe(const char *name, unsigned threads, void (*)(Parameters...))
{
    auto call = [](void *const *arguments) {
        fake_call(kernel, arguments, std::index_sequence_for<Parameters...>());
    };
    return {name, threads,      {sizeof(Parameters)...}, {std::is_pointer_v<Parameters>...},
            call, &fake_running};
}

#define FAKE_EXPORT(kernel)                                                                        \
    extern "C" const fake_kernel fake_exported = fake_describe<kernel>(#kernel, THREADS, kernel);
