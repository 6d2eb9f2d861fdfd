// case: a loop that tests with != a constant is counted, though its body compares the index with other constants
// flags: -Minfo=accel
// compiler: {@skip}, Loop is parallelizable
// compiler: {@down}, Loop is parallelizable
// compiler: {@cases}, Loop is parallelizable
// compiler: {@inner}, Loop is parallelizable
#include <assert.h>

static void skip(int *out) {
#pragma acc kernels
  for (int j = 0; j != 78; j++) { /*@skip*/
    if (j == 5) continue;
    out[j] += 1;
  }
}

static long down(int n, int *out) {
  long sum = 0;
#pragma acc kernels
  for (int j = n; j != 0; j--) { /*@down*/
    if (j == 1 || j == 9) continue;
    sum += out[j - 1] += 10;
  }
  return sum;
}

static void cases(int *out) {
#pragma acc kernels
  for (int j = 0; j != 78; j++) /*@cases*/
    switch (j) {
    case 2: out[j] += 200; break;
    case 7: break;
    default: out[j] += 100;
    }
}

static void nested(int n, int *out) {
#pragma acc kernels
  for (int i = 0; i < n; i++)
    for (int j = 0; j != 39; j++) /*@inner*/
      if (j != 3) out[i * 39 + j] += 1000;
}

// This one does leave early.
static int search(int *out) {
  int j;
#pragma acc kernels copy(out[0:78], j)
  for (j = 0; j != 78; j++) {
    if (j == 4) break;
    out[j] += 10000;
  }
  return j;
}

int main(void) {
  int out[78] = {0};
  skip(out);
  assert(down(78, out) == 76 * 11 - 1);
  cases(out);
  nested(2, out);
  assert(search(out) == 4);
  for (int j = 0; j < 78; j++) {
    int low = (j != 5) + 10 * (j != 0 && j != 8) + (j == 2 ? 200 : j == 7 ? 0 : 100);
    assert(out[j] == low + 1000 * (j % 39 != 3) + 10000 * (j < 4));
  }
}
