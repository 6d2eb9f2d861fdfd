// case: products under a branch, and triangular ones, are staged, and read nothing that only a skipped iteration would
// devices: emulated nvidia
// flags: -Minfo=accel
// compiler: Triangular loop widened to a rectangle
// compiler: CUDA shared memory used for rows
#include <assert.h>
#include <openacc.h>
#include <stdlib.h>

static float *filled(int count, int seed) {
  float *values = malloc(count * sizeof *values);
  for (int i = 0; i < count; i++) values[i] = (i * seed + i / 13) % 11 - 5;
  return values;
}

static float dot(const float *x, const float *y, int depth) {
  float sum = 0;
  for (int k = 0; k < depth; k++) sum += x[k] * y[k];
  return sum;
}

// Only the rows below `present` exist, and the result holds only the pairs of those.
static void missing_rows(int n, int present, int depth) {
  float *rows = filled(present * depth, 3), *c = filled(present * present, 5), *before = filled(present * present, 5);
#pragma acc parallel loop collapse(2) copyin(rows[0:present * depth]) copy(c[0:present * present])
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      if ((i > j ? i : j) >= present) continue;
      float sum = c[i * present + j];
      for (int k = 0; k < depth; k++) sum += rows[i * depth + k] * rows[j * depth + k];
      c[i * present + j] = sum;
    }
  for (int at = 0; at < present * present; at++)
    assert(c[at] == before[at] + dot(rows + at / present * depth, rows + at % present * depth, depth));
}

// An iteration that skips the sum changes what its own branch has read.
static void flags_that_flip(int n, int depth) {
  float *a = filled(n * depth, 7), *c = filled(n * n, 3), *before = filled(n * n, 3);
  long skipped = 0, expected = 0;
#pragma acc parallel loop collapse(2) copyin(a[0:n * depth]) copy(c[0:n * n]) reduction(+:skipped)
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      if (c[i * n + j] < 0) {
        c[i * n + j] = -c[i * n + j];
        skipped++;
      } else {
        float sum = 0;
        for (int k = 0; k < depth; k++) sum += a[i * depth + k] * a[j * depth + k];
        c[i * n + j] = sum;
      }
  for (int at = 0; at < n * n; at++) {
    expected += before[at] < 0;
    assert(c[at] == (before[at] < 0 ? -before[at] : dot(a + at / n * depth, a + at % n * depth, depth)));
  }
  assert(skipped == expected);
}

// The sections are inferred, and `weight` has no element for the other half of the square.
static void triangles(int n, int depth) {
  float *a = filled(n * depth, 5), *weight = filled(n, 3), *c = calloc(n * n, sizeof *c);
#pragma acc parallel loop copy(c[0:n * n])
  for (int i = 0; i < n; i++)
#pragma acc loop
    for (int j = i + 1; j < n; j++) {
      float sum = weight[j - i - 1];
      for (int k = 0; k < depth; k++) sum += a[i * depth + k] * a[j * depth + k];
      c[i * n + j] = sum;
    }
#pragma acc kernels copy(c[0:n * n])
  for (size_t i = 0; i < (size_t)n; i++)
    for (size_t j = 0; j <= i; j++)
      for (int k = 0; k < depth; k++) c[i * n + j] += a[i * depth + k] * a[j * depth + k];
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      assert(c[i * n + j] == (j > i ? weight[j - i - 1] : 0) + dot(a + i * depth, a + j * depth, depth));
}

int main(void) {
  // A GPU takes tiles only where it has fewer threads than results.
  const int sides[] = {1, 70, 141, 700}, count = acc_get_device_type() == acc_device_nvidia ? 4 : 3;
  for (int index = 0; index < count; index++) {
    int n = sides[index];
    missing_rows(n, n - n / 3, 37);
    missing_rows(n, 1, 32);
    flags_that_flip(n, 40);
    triangles(n, 33);
  }
  return 0;
}
