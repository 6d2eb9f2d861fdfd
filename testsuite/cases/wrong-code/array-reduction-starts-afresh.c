// case: an array's reduction in an inner loop starts afresh each time, in a kernel that takes a narrow value
#include <assert.h>
#include <stdlib.h>

// The check at launch fails for a small `first`, and then one thread runs the kernel.
#define ROUNDS(name, index_type, clause)                                                                               \
  static double name(int first, int rounds, int width, double *a) {                                                    \
    double sums[11] = {0};                                                                                             \
    _Pragma("acc kernels copy(a[0:5000])") for (index_type i = first; i < first + rounds; i++) {                       \
      _Pragma(clause) for (int j = first; j < width; j++) {                                                            \
        a[j + i]++;                                                                                                    \
        sums[0] += 1 + a[i + 2669] * 0;                                                                                \
      }                                                                                                                \
      sums[0] += 100;                                                                                                  \
    }                                                                                                                  \
    return sums[0];                                                                                                    \
  }

ROUNDS(with_short, short, "acc loop auto reduction(+:sums)")
ROUNDS(with_char, unsigned char, "acc loop auto reduction(+:sums)")
ROUNDS(with_int, int, "acc loop auto reduction(+:sums)")
ROUNDS(with_section, short, "acc loop auto reduction(+:sums[0:width])")
ROUNDS(with_lanes, short, "acc loop independent vector reduction(+:sums)")
ROUNDS(with_seq, short, "acc loop seq reduction(+:sums)")

static double in_parallel(short first, int rounds, int width, _Bool counts) {
  double sums[11] = {0};
#pragma acc parallel num_gangs(1) copy(sums)
  for (short i = first; i < first + rounds; i++) {
#pragma acc loop seq reduction(+:sums)
    for (int j = 0; j < width; j++) sums[j] += counts;
  }
  return sums[0];
}

int main(void) {
  double *a = calloc(5000, sizeof *a);
  double (*all[])(int, int, int, double *) = {with_short, with_char, with_int, with_section, with_lanes, with_seq};
  for (int at = 0; at < 6; at++) assert(all[at](0, 5, 2, a) == 510);
  assert(in_parallel(0, 5, 3, 1) == 5);
}
