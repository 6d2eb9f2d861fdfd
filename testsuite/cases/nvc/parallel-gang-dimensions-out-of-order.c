// case: gang dimensions out of order stay an error in `parallel`, since the gangs of a dimension would repeat the nest
// expect: compile-error
// compiler: a `gang` loop cannot stand inside a `gang` loop
int main(void) {
    static int visits[16][16];
#pragma acc parallel num_gangs(4, 4) copy(visits)
#pragma acc loop gang(dim : 1)
    for (int i = 0; i < 16; i++)
#pragma acc loop gang(dim : 2)
        for (int j = 0; j < 16; j++) visits[i][j]++;
    return visits[0][0] - 1;
}
