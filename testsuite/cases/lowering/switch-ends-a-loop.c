// case: an inner loop ends in a choice among several ways out and the way back, as in the particle tracking of neutral
// stdout: 1419
#include <stdio.h>
static int event(int *state) { return (*state = *state * 5 % 23) % 7; }
int main(void) {
    int sum = 0;
#pragma acc parallel loop reduction(+ : sum)
    for (int i = 1; i < 23; i++) {
        int state = i;
    again:
        switch (event(&state)) {
        case 1: sum += 100; break;
        case 2: sum += state; break;
        case 4: sum += 2 * state; break;
        default: goto again;
        }
    }
    printf("%d\n", sum);
}
