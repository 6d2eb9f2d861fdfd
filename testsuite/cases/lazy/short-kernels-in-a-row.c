// case: each of many short kernels sees all that the one before it stored, though it may start before that one ends
// stdout: 0 wrong
#include <stdio.h>
#include <stdlib.h>
// Each element comes from the far end, and so from another gang.
static void step(int n, int *all, int from, int to) {
#pragma acc parallel loop present(all[0 : 2 * n])
    for (int i = 0; i < n; i++) all[to + i] = all[from + n - 1 - i] + 1;
}
int main(void) {
    int n = 20000, steps = 200, wrong = 0, *all = calloc(2 * n, sizeof *all);
    for (int i = 0; i < n; i++) all[i] = i;
#pragma acc data copy(all[0 : 2 * n])
    for (int k = 0; k < steps; k++) step(n, all, k % 2 * n, n - k % 2 * n);
    for (int i = 0; i < n; i++) wrong += all[i] != i + steps;
    printf("%d wrong\n", wrong);
}
