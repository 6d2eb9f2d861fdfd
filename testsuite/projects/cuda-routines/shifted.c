#include "physics.h"

float shift = 100;
#pragma acc declare copyin(shift)

#pragma acc routine seq
float shifted(int i) { return scaled(i) + shift; }

#define TERM(i) shifted(-i)
#include "sum.h"

float sum_downwards(int count) { return sum(count); }
