#include <stdio.h>

#include "physics.h"

#pragma acc routine seq
float shifted(int i);
float sum_downwards(int count);

#define TERM(i) shifted(i)
#include "sum.h"

int main(void) {
    set_scale(2);
    float up = sum(10), down = sum_downwards(5);
    printf("%g %g %d\n", up, down, calls());

    Point point = {1, 2, 3};
    Series series = {{1, 2, 3, 4, 5}};
    int count = 4;
#pragma acc serial copy(point, series)
    {
        point = moved(point, -7, (Span){10, 20});
        series = extended(series, swapped((Pair){0.5, 3}), &count);
    }
    printf("%g %g %g, %g %g %g\n", point.x, point.y, point.z, series.terms[0], series.terms[3], series.terms[4]);
}
