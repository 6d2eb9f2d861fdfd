// case: sequentially consistent updates, which stand between fences, hand out each ticket once
// stdout: 4096 tickets, 0 lost
#include <stdio.h>
int main(void) {
    static int taken[4096];
    int next = 0, lost = 0;
#pragma acc parallel loop copy(next, taken)
    for (int i = 0; i < 4096; i++) taken[__atomic_fetch_add(&next, 1, __ATOMIC_SEQ_CST)] = 1;
    for (int i = 0; i < 4096; i++) lost += !taken[i];
    printf("%d tickets, %d lost\n", next, lost);
}
