// case: among many rows some are empty, mapped by hand, resized or out of order, through data, update and regions
// stdout: 0 wrong
#include <cstdio>
#include <vector>
struct Pair {
  std::vector<int> left, right;
};
static int length(int i) { return i % 97 == 0 ? 0 : 1 + i % 3; }
static void add(std::vector<Pair> &rows, int amount) {
#pragma acc parallel loop
  for (size_t i = 0; i < rows.size(); i++)
    for (size_t k = 0; k < rows[i].left.size(); k++) rows[i].left[k] += amount * rows[i].right[0];
}
static long wrong(const std::vector<Pair> &rows, int times) {
  long count = 0;
  for (size_t i = 0; i < rows.size(); i++)
    for (int value : rows[i].left) count += value != times * int(i);
  return count;
}
int main() {
  const int count = 9000;
  std::vector<Pair> rows(count);
  for (int i = 0; i < count; i++) {
    Pair &row = rows[i < 100 ? 99 - i : i];
    row.left.assign(length(i), 0);
    row.right.assign(1, &row - rows.data());
  }
  rows[500].left.clear();
  add(rows, 1);
  long errors = wrong(rows, 1);

  int *own = rows[8500].left.data();
#pragma acc data copy(own[0:length(8500)]) copy(rows)
  {
    add(rows, 1);
#pragma acc update self(rows, own[0:length(8500)])
    errors += wrong(rows, 2);
    rows[4000].left.assign(50, 2 * 4000);
    rows[97 * 50].left.assign(2, 2 * 97 * 50);
#pragma acc update device(rows)
    add(rows, 1);
    add(rows, 2);
  }
  errors += wrong(rows, 5);
#pragma acc data copyin(rows)
  add(rows, 0);
  add(rows, 1);
  std::printf("%ld wrong\n", errors + wrong(rows, 6));
}
