// case: what a sequential loop around a parallel one adds to the region's reduction counts once
// compiler: this region runs on one gang, because it adds to a reduction outside its loops
int main(void) {
  int cells[5000] = {0}, plain = 0, mixed = 0;
#pragma acc parallel reduction(+ : plain) copy(cells)
  for (int k = 0; k < 5; k++) {
    plain += k;
#pragma acc loop
    for (int i = 0; i < 5000; i++) cells[i]++;
  }
#pragma acc parallel reduction(+ : mixed) copyin(cells)
  for (int k = 0; k < 5; k++) {
#pragma acc loop reduction(+ : mixed)
    for (int i = 0; i < 5000; i++) mixed += cells[i];
    mixed += k;
  }
  return plain != 10 || mixed != 125010;
}
