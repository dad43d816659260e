/* All that OpenCL C and CUDA C++ spell differently. The kernels use only what both compile. */

#ifdef __OPENCL_VERSION__

/* Multiply-adds are fused where the source says so, as NVRTC is told too. */
#pragma OPENCL FP_CONTRACT OFF

#define ENTRY __kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) void
#define INLINE static inline __attribute__((always_inline))
#define GLOBAL __global
#define LOCAL __local /* of a pointer */
#define SHARED __local __attribute__((aligned(16)))
#define GROUP ((int)get_group_id(0))
#define THREAD ((int)get_local_id(0))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define ATOMIC_INCREMENT(counter) atomic_inc(counter)
#define FOUR(x, y, z, w) ((float4)(x, y, z, w))

/* These need no cl_khr_fp16. */
#define load_half(at) vload_half(0, (GLOBAL const half *)(at))
#define load_four_halves(at) vload_half4(0, (GLOBAL const half *)(at))
#define store_half(at, value) vstore_half_rte(value, 0, (GLOBAL half *)(at))
#define store_four_halves(at, values) vstore_half4_rte(values, 0, (GLOBAL half *)(at))

#else

#define ENTRY extern "C" __global__ void __launch_bounds__(THREADS)
#define INLINE static __device__ __forceinline__
#define GLOBAL
#define LOCAL
#define SHARED __shared__ __align__(16)
#define GROUP ((int)blockIdx.x)
#define THREAD ((int)threadIdx.x)
#define BARRIER() __syncthreads()
#define ATOMIC_INCREMENT(counter) atomicAdd(counter, 1)
#define FOUR(x, y, z, w) make_float4(x, y, z, w)
#define INFINITY __int_as_float(0x7f800000)

/* NVRTC has cuda_fp16.h only where the toolkit's headers are installed. */
INLINE float from_half(unsigned short bits)
{
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

INLINE unsigned short to_half(float value)
{
    unsigned short bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}

INLINE float load_half(const unsigned short *at)
{
    return from_half(*at);
}

INLINE float4 load_four_halves(const unsigned short *at)
{
    ushort4 bits = *(const ushort4 *)at;
    return FOUR(from_half(bits.x), from_half(bits.y), from_half(bits.z), from_half(bits.w));
}

INLINE void store_half(unsigned short *at, float value)
{
    *at = to_half(value);
}

INLINE void store_four_halves(unsigned short *at, float4 values)
{
    *(ushort4 *)at =
        make_ushort4(to_half(values.x), to_half(values.y), to_half(values.z), to_half(values.w));
}

#endif
