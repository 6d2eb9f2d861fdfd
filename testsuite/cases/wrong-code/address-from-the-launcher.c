// case: a kernel reaches one array both through its pointer and through an address that was worked out ahead of the loop
// expect: pass
#include <stdio.h>
#include <string.h>

enum { N = 64 };

static void overwritten_bound(unsigned *y, const unsigned *restrict a) {
#pragma acc kernels loop auto copy(y[0:N]) copyin(a[0:N * N])
    for (unsigned i = 0; i < y[25]; i++) {
        unsigned row = 0;
        for (unsigned j = 0; j < i + 1; j++) row += a[i * N + j];
        y[i] = row % 7;
    }
}

static void shifted(unsigned *restrict y, int shift) {
#pragma acc kernels copy(y[0:N])
    {
        unsigned *same = y + shift;
#pragma acc loop independent
        for (int i = 0; i < N; i++) {
            y[i] = 1;
            same[i] = 2;
            y[i] += 10;
        }
    }
}

static void stepped(unsigned *restrict y, int steps, int stride) {
#pragma acc kernels copy(y[0:N])
    {
        unsigned *row = y;
        for (int step = 0; step < steps; step++, row += stride) {
#pragma acc loop independent
            for (int i = 0; i < N; i++) {
                y[i] = 1;
                row[i] = 2;
                y[i] += 10;
            }
        }
    }
}

static int differs(const char *name, const unsigned *y, int index, unsigned expected) {
    if (y[index] != expected) printf("%s: y[%d] is %u, and not %u\n", name, index, y[index], expected);
    return y[index] != expected;
}

int main(void) {
    static unsigned y[N], a[N * N];
    volatile int zero = 0;
    for (int i = 0; i < N * N; i++) a[i] = 1;
    y[25] = N;
    overwritten_bound(y, a);
    int wrong = differs("bound", y, 25, 26 % 7) + differs("bound", y, 26, 0);
    shifted(y, zero);
    wrong += differs("shifted", y, 3, 12);
    memset(y, 0, sizeof y);
    stepped(y, 2 + zero, zero);
    return wrong + differs("stepped", y, 3, 12);
}
