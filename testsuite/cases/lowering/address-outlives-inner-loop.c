// case: a section is inferred for a pointer whose element is written both in an inner loop and after it
#include <stdlib.h>
int main(void) {
  int n = 100, *cells = calloc(n, sizeof *cells);
#pragma acc parallel loop
  for (int i = 0; i < n; i++) {
    int left = i % 3;
    do {
      if (left == 1) cells[i]++;
      cells[i] += left;
    } while (left-- > 0);
    cells[i] += 10;
  }
  return cells[0] != 10 || cells[98] != 14;
}
