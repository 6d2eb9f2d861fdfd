// Each file that includes this has a kernel of the same name.
static float sum(int count) {
    float total = 0;
#pragma acc parallel loop reduction(+ : total)
    for (int i = 0; i < count; i++) total += TERM(i);
    return total;
}
