// case: `gang vector` on each loop of a nest in `parallel` costs a warning, as OpenStaPLE writes
// compiler: accc chooses the levels of this nest itself
// stdout: 7680 7680
#include <stdio.h>
int main(void) {
    static int visits[8][12][20][4];
    int count = 0;
#pragma acc parallel loop independent gang copy(visits) reduction(+ : count)
    for (int t = 0; t < 8; t++)
#pragma acc loop independent gang vector
        for (int z = 0; z < 12; z++)
#pragma acc loop independent gang vector
            for (int y = 0; y < 20; y++)
#pragma acc loop independent vector
                for (int x = 0; x < 4; x++) visits[t][z][y][x]++, count++;
    int once = 0;
    for (int i = 0; i < 7680; i++) once += visits[i / 960][i / 80 % 12][i / 4 % 20][i % 4] == 1;
    printf("%d %d\n", count, once);
}
