#include "physics.h"

__constant__ float scale;
__device__ int counter;

DEVICE float scaled(float value) {
    atomicAdd(&counter, 1);
    return scale * value;
}

DEVICE Point moved(Point point, signed char step, Span span) {
    return {point.x + step, point.y + span.low, point.z + span.high};
}

DEVICE Series extended(Series series, Pair pair, const int *count) {
    for (int i = 0; i < *count; i++) series.terms[i] = series.terms[i] * pair.re + pair.im;
    return series;
}

DEVICE Pair swapped(Pair pair) { return {pair.im, pair.re}; }

__global__ void call_once() { scaled(0); }

HOST void set_scale(float value) { cudaMemcpyToSymbol(scale, &value, sizeof value); }

HOST int calls(void) {
    int count = -1;
    call_once<<<1, 1>>>();
    cudaMemcpyFromSymbol(&count, counter, sizeof count);
    return count;
}
