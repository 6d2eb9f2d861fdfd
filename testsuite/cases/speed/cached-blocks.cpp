// case: what `cache` names is read from blocks in shared memory, for any size, direction and shape of the reads
// flags: -Minfo=accel
// devices: emulated nvidia
// compiler: ] block of line
// compiler: Cached references to size [34x34] block of plane
// compiler: ] block of rows
// compiler: Cached references to size [9] block of weights
// compiler: ] block of cube
// compiler: ] block of member
// compiler: ] block of shifted
// compiler-not: block of changed
#include <stdio.h>
#include <vector>

static int failures;

static std::vector<int> numbers(int count) {
  std::vector<int> all(count);
  for (int i = 0; i < count; i++) all[i] = (i * 37 + 11) % 101;
  return all;
}

// Runs `kernel` on the device and on the host. Each array has exactly the size that is read.
template <class Kernel> static void compare(const char *name, int inputs, int outputs, Kernel kernel) {
  std::vector<int> results[2];
  for (int device = 0; device < 2; device++) {
    std::vector<int> input = numbers(inputs);
    results[device] = numbers(outputs);
    int *in = input.data(), *out = results[device].data();
#pragma acc data copyin(in[0:inputs]) copy(out[0:outputs]) if(device)
    kernel(device, in, out);
  }
  if (results[0] != results[1]) failures += printf("%s differs, with %d inputs\n", name, inputs);
}

static void flat(int n) {
  compare("three points", n + 2, n + 2, [=](bool device, int *line, int *out) {
#pragma acc parallel loop if(device)
    for (int i = 1; i <= n; i++) {
#pragma acc cache(line[i-1:3])
      out[i] = line[i - 1] - 2 * line[i] + 5 * line[i + 1];
    }
  });
  compare("downwards", 2 * n + 1, n + 1, [=](bool device, int *line, int *out) {
#pragma acc parallel loop vector_length(64) if(device)
    for (unsigned i = n; i > 0; i--) {
#pragma acc cache(readonly : line[2*i-2:3])
      out[i] = line[2 * i - 2] + 3 * line[2 * i] + 7 * line[2 * i - 1];
    }
  });
  compare("filter", n + 8, n, [=](bool device, int *line, int *out) {
    int weights[9] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
    long total = 0;
#pragma acc parallel loop copyin(weights) reduction(+ : total) if(device)
    for (int i = 0; i < n; i++) {
#pragma acc cache(line[i:9], weights[0:9])
      int sum = 0;
      for (int k = 4; k >= -4; k--) sum += weights[4 - k] * line[i + 4 + k];
      if (sum % 3) out[i] = sum;
      total += sum;
    }
#pragma acc serial if(device)
    out[0] = total;
  });
  compare("own write", n, 2 * n, [=](bool device, int *, int *changed) {
#pragma acc parallel loop if(device)
    for (int i = 0; i < n; i++) {
#pragma acc cache(changed[2*i:2])
      changed[2 * i + i % 2] = i;
      changed[2 * i] += changed[2 * i + 1];
    }
  });
  // The arrays overlap, so one thread runs the loop, and reads what it has just written.
  compare("overlap", 1, n + 2, [=](bool device, int *, int *out) {
    const int *shifted = out;
    int *to = out + 2;
#pragma acc kernels present(shifted[0:n+1], to[0:n]) if(device)
    for (int i = 0; i < n; i++) {
#pragma acc cache(shifted[i:2])
      to[i] = (shifted[i] + shifted[i + 1]) % 1000;
    }
  });
}

struct Smoother {
  const int *member;
  int width;
  void run(bool device, int *out, int height) {
#pragma acc parallel loop tile(16, 16) copyin(this[0:1]) present(member[0:1]) if(device)
    for (int x = 0; x < width - 2; x++)
      for (int y = 0; y < height - 2; y++) {
#pragma acc cache(member[y*width+x:3])
        int sum = 0;
        for (int dy = 0; dy < 3; dy++)
          for (int dx = 0; dx < 3; dx += 2) sum = 3 * sum + member[(y + dy) * width + x + dx];
        out[y * width + x] = sum;
      }
  }
};

static void planes(int height, int width) {
  int cells = height * width;
  // The last corner is never read, and is not there.
  compare("five points", cells - 1, cells, [=](bool device, int *plane, int *out) {
#pragma acc parallel loop collapse(2) if(device)
    for (int y = 1; y < height - 1; y++)
      for (int x = 1; x < width - 1; x++) {
#pragma acc cache(plane[(y-1)*width+x-1:2*width+3])
        int p = y * width + x;
        out[p] = plane[p - width] + 2 * plane[p + width] + 3 * plane[p - 1] + 4 * plane[p + 1];
      }
  });
  compare("rows", height * 70, cells, [=](bool device, int *in, int *out) {
    int(*rows)[70] = (int(*)[70])in;
#pragma acc parallel loop gang if(device)
    for (int y = 0; y < height - 1; y++) {
#pragma acc cache(rows[y:2][0:70])
#pragma acc loop vector
      for (int x = 0; x < width; x++) out[y * width + x] = x * rows[y + 1][0] + rows[y][3] - rows[y][2];
    }
  });
  compare("seven points", 4 * cells, 4 * cells, [=](bool device, int *cube, int *out) {
#pragma acc parallel loop collapse(3) if(device)
    for (int z = 1; z < 3; z++)
      for (int y = height - 2; y > 0; y--)
        for (int x = 1; x < width - 1; x++) {
          int p = z * cells + y * width + x;
#pragma acc cache(cube[p-1:3])
          out[p] = cube[p - 1] + 2 * cube[p + 1] + 3 * cube[p - width] + 4 * cube[p + width] + 5 * cube[p - cells] +
                   6 * cube[p + cells];
        }
  });
  compare("member", cells, cells, [=](bool device, int *in, int *out) { Smoother{in, width}.run(device, out, height); });
}

int main() {
  for (int n : {1, 2, 129, 1025, 70001}) flat(n);
  planes(3, 3), planes(4, 70), planes(35, 4), planes(301, 267);
  return failures != 0;
}
