/* The functions that nvc knows without a header. accc reads this before a file that calls some of them and does not
   declare them, and names those in macros. Each works on the host and on every device. */
#pragma GCC system_header

#define __ACCC_FUNCTION static __inline__ __attribute__((__always_inline__, __unused__))
#ifdef __cplusplus
#define __ACCC_OVERLOAD __ACCC_FUNCTION
#else
#define __ACCC_OVERLOAD __ACCC_FUNCTION __attribute__((__overloadable__))
#endif

#ifdef __ACCC_WANTS___builtin_is_device_code
#ifdef _OPENACC
extern int __accc_on_device(int) __asm__("acc_on_device") __attribute__((__const__, __nothrow__));
#define __builtin_is_device_code() (__accc_on_device(3) != 0)
#else
#define __builtin_is_device_code() (0 != 0)
#endif
#endif

#ifdef __ACCC_WANTS_printf
extern "C" int printf(const char *, ...);
#endif

/* CUDA's atomic functions are relaxed, and return the old value. */

#define __ACCC_INTEGERS(define, name, how)                                                                             \
  define(int, name, how) define(unsigned, name, how) define(long, name, how) define(unsigned long, name, how)          \
  define(long long, name, how) define(unsigned long long, name, how)
#define __ACCC_NUMBERS(define, name, how) __ACCC_INTEGERS(define, name, how) define(float, name, how) define(double, name, how)

#define __ACCC_FETCH_BODY(T, how) { return how((T *)__place, __value, __ATOMIC_RELAXED); }
#define __ACCC_EXCHANGE_BODY(T, how) { T __old; __atomic_exchange((T *)__place, &__value, &__old, __ATOMIC_RELAXED); return __old; }
#define __ACCC_SWAP_BODY(T)                                                                                            \
  { __atomic_compare_exchange((T *)__place, &__expected, &__value, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED); return __expected; }
#define __ACCC_WRAP_BODY(T, next)                                                                                      \
  {                                                                                                                    \
    unsigned __old = __atomic_load_n((unsigned *)__place, __ATOMIC_RELAXED), __limit = (unsigned)__value;              \
    while (!__atomic_compare_exchange_n((unsigned *)__place, &__old, next, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {}  \
    return (T)__old;                                                                                                   \
  }
#define __ACCC_UP (__old >= __limit ? 0 : __old + 1)
#define __ACCC_DOWN (__old == 0 || __old > __limit ? __limit : __old - 1)

#define __ACCC_FETCH(T, name, how) __ACCC_OVERLOAD T name(T *__place, T __value) __ACCC_FETCH_BODY(T, how)
#define __ACCC_EXCHANGE(T, name, how) __ACCC_OVERLOAD T name(T *__place, T __value) __ACCC_EXCHANGE_BODY(T, how)
#define __ACCC_SWAP(T, name, how) __ACCC_OVERLOAD T name(T *__place, T __expected, T __value) __ACCC_SWAP_BODY(T)
#define __ACCC_WRAP(T, name, next) __ACCC_OVERLOAD T name(T *__place, T __value) __ACCC_WRAP_BODY(T, next)

#ifdef __ACCC_WANTS_atomicAdd
__ACCC_NUMBERS(__ACCC_FETCH, atomicAdd, __atomic_fetch_add)
#endif
#ifdef __ACCC_WANTS_atomicSub
__ACCC_NUMBERS(__ACCC_FETCH, atomicSub, __atomic_fetch_sub)
#endif
#ifdef __ACCC_WANTS_atomicMin
__ACCC_NUMBERS(__ACCC_FETCH, atomicMin, __atomic_fetch_min)
#endif
#ifdef __ACCC_WANTS_atomicMax
__ACCC_NUMBERS(__ACCC_FETCH, atomicMax, __atomic_fetch_max)
#endif
#ifdef __ACCC_WANTS_atomicAnd
__ACCC_INTEGERS(__ACCC_FETCH, atomicAnd, __atomic_fetch_and)
#endif
#ifdef __ACCC_WANTS_atomicOr
__ACCC_INTEGERS(__ACCC_FETCH, atomicOr, __atomic_fetch_or)
#endif
#ifdef __ACCC_WANTS_atomicXor
__ACCC_INTEGERS(__ACCC_FETCH, atomicXor, __atomic_fetch_xor)
#endif
#ifdef __ACCC_WANTS_atomicExch
__ACCC_NUMBERS(__ACCC_EXCHANGE, atomicExch, _)
#endif
#ifdef __ACCC_WANTS_atomicCAS
__ACCC_NUMBERS(__ACCC_SWAP, atomicCAS, _)
__ACCC_SWAP(unsigned short, atomicCAS, _)
#endif
#ifdef __ACCC_WANTS_atomicInc
__ACCC_WRAP(unsigned, atomicInc, __ACCC_UP)
__ACCC_WRAP(int, atomicInc, __ACCC_UP)
#endif
#ifdef __ACCC_WANTS_atomicDec
__ACCC_WRAP(unsigned, atomicDec, __ACCC_DOWN)
__ACCC_WRAP(int, atomicDec, __ACCC_DOWN)
#endif

/* PGI's names for them in C end with the type. */
#ifdef __ACCC_WANTS_typed_atomics
#define __ACCC_TYPED(T, name) __ACCC_FUNCTION T name(void *__place, T __value)
#define __ACCC_TYPED_NUMBER(T, suffix)                                                                                 \
  __ACCC_TYPED(T, atomicadd##suffix) __ACCC_FETCH_BODY(T, __atomic_fetch_add)                                          \
  __ACCC_TYPED(T, atomicsub##suffix) __ACCC_FETCH_BODY(T, __atomic_fetch_sub)                                          \
  __ACCC_TYPED(T, atomicmin##suffix) __ACCC_FETCH_BODY(T, __atomic_fetch_min)                                          \
  __ACCC_TYPED(T, atomicmax##suffix) __ACCC_FETCH_BODY(T, __atomic_fetch_max)                                          \
  __ACCC_TYPED(T, atomicexch##suffix) __ACCC_EXCHANGE_BODY(T, _)                                                       \
  __ACCC_FUNCTION T atomiccas##suffix(void *__place, T __expected, T __value) __ACCC_SWAP_BODY(T)
#define __ACCC_TYPED_INTEGER(T, suffix)                                                                                \
  __ACCC_TYPED_NUMBER(T, suffix)                                                                                       \
  __ACCC_TYPED(T, atomicand##suffix) __ACCC_FETCH_BODY(T, __atomic_fetch_and)                                          \
  __ACCC_TYPED(T, atomicor##suffix) __ACCC_FETCH_BODY(T, __atomic_fetch_or)                                            \
  __ACCC_TYPED(T, atomicxor##suffix) __ACCC_FETCH_BODY(T, __atomic_fetch_xor)
__ACCC_TYPED_INTEGER(int, i)
__ACCC_TYPED_INTEGER(unsigned, u)
__ACCC_TYPED_INTEGER(unsigned long long, ul)
__ACCC_TYPED_NUMBER(float, f)
__ACCC_TYPED_NUMBER(double, d)
__ACCC_TYPED(int, atomicinci) __ACCC_WRAP_BODY(int, __ACCC_UP)
__ACCC_TYPED(unsigned, atomicincu) __ACCC_WRAP_BODY(unsigned, __ACCC_UP)
__ACCC_TYPED(int, atomicdeci) __ACCC_WRAP_BODY(int, __ACCC_DOWN)
__ACCC_TYPED(unsigned, atomicdecu) __ACCC_WRAP_BODY(unsigned, __ACCC_DOWN)
#endif

#ifdef __ACCC_WANTS___threadfence
__ACCC_FUNCTION void __threadfence(void) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
#endif

/* Bits */
#ifdef __ACCC_WANTS___popc
__ACCC_FUNCTION int __popc(unsigned __x) { return __builtin_popcount(__x); }
#endif
#ifdef __ACCC_WANTS___popcll
__ACCC_FUNCTION int __popcll(unsigned long long __x) { return __builtin_popcountll(__x); }
#endif
#ifdef __ACCC_WANTS___clz
__ACCC_FUNCTION int __clz(int __x) { return __builtin_clzg((unsigned)__x, 32); }
#endif
#ifdef __ACCC_WANTS___clzll
__ACCC_FUNCTION int __clzll(long long __x) { return __builtin_clzg((unsigned long long)__x, 64); }
#endif
#ifdef __ACCC_WANTS___ffs
__ACCC_FUNCTION int __ffs(int __x) { return __builtin_ffs(__x); }
#endif
#ifdef __ACCC_WANTS___ffsll
__ACCC_FUNCTION int __ffsll(long long __x) { return __builtin_ffsll(__x); }
#endif
#ifdef __ACCC_WANTS___brev
__ACCC_FUNCTION unsigned __brev(unsigned __x) { return __builtin_bitreverse32(__x); }
#endif
#ifdef __ACCC_WANTS___brevll
__ACCC_FUNCTION unsigned long long __brevll(unsigned long long __x) { return __builtin_bitreverse64(__x); }
#endif

#define __ACCC_SAME_BITS(From, name, To)                                                                               \
  __ACCC_FUNCTION To name(From __x) { To __y; __builtin_memcpy(&__y, &__x, sizeof __y); return __y; }
#ifdef __ACCC_WANTS___float_as_int
__ACCC_SAME_BITS(float, __float_as_int, int)
#endif
#ifdef __ACCC_WANTS___int_as_float
__ACCC_SAME_BITS(int, __int_as_float, float)
#endif
#ifdef __ACCC_WANTS___float_as_uint
__ACCC_SAME_BITS(float, __float_as_uint, unsigned)
#endif
#ifdef __ACCC_WANTS___uint_as_float
__ACCC_SAME_BITS(unsigned, __uint_as_float, float)
#endif
#ifdef __ACCC_WANTS___double_as_longlong
__ACCC_SAME_BITS(double, __double_as_longlong, long long)
#endif
#ifdef __ACCC_WANTS___longlong_as_double
__ACCC_SAME_BITS(long long, __longlong_as_double, double)
#endif

#ifdef __ACCC_WANTS_rsqrt
__ACCC_FUNCTION double rsqrt(double __x) { return 1 / __builtin_sqrt(__x); }
#endif
#ifdef __ACCC_WANTS_rsqrtf
__ACCC_FUNCTION float rsqrtf(float __x) { return 1 / __builtin_sqrtf(__x); }
#endif
