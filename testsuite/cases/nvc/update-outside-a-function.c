// case: an `update` between functions costs a warning, as one of McStas's instruments writes
// compiler: `update` must be inside a function
// stdout: 12
#include <stdio.h>
int sample = 3;
#pragma acc declare create(sample)
#pragma acc update device(sample)
int main(void) {
    int sum = 0;
#pragma acc parallel loop reduction(+ : sum)
    for (int i = 0; i < 4; i++) sum += sample;
    printf("%d\n", sum);
}
