// Functions that nvcc compiles for the device, and that OpenACC regions call.
#ifdef __CUDACC__
#define DEVICE extern "C" __device__
#define HOST extern "C"
#else
#define DEVICE _Pragma("acc routine seq")
#define HOST
#endif

typedef struct { float x, y, z; } Point;
typedef struct { int low, high; } Span;
typedef struct { double re, im; } Pair;
typedef struct { double terms[5]; } Series;

// Multiplies by a `__constant__` that the host sets, and counts its calls in a `__device__` variable.
DEVICE float scaled(float value);
DEVICE Point moved(Point point, signed char step, Span span);
DEVICE Series extended(Series series, Pair pair, const int *count);
DEVICE Pair swapped(Pair pair);

HOST void set_scale(float scale);
// Calls `scaled` once more from a CUDA kernel, and returns the count of all calls.
HOST int calls(void);
