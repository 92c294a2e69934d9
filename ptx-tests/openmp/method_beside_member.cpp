// A region that names some members of `this` calls a method which uses others.
// COMPILER: cc
// SINCE: 22
#include "check.h"

struct Padding {
  long unused[4];
};

struct Scale {
  int factor = 3;
  int scaled(int i) const { return factor * i; }
};

struct Grid : Padding, Scale {
  int front = 1, size = 10;
  long sum = 100;
  int *cells;
  int calls = 0, back = 4;

  constexpr Grid(int *cells) : Padding{}, cells(cells) {}
  int weight(int i) const { return front + back * i; }
  int inner() const { return calls + back; }
  int twice(int i) const { return 2 * i; }
  void count() { calls++; }

  int total() const {
    int result = 0;
#pragma omp target map(result)
    result = weight(size);
    return result;
  }

  void run() {
#pragma omp target teams distribute parallel for reduction(+ : sum)
    for (int i = 0; i < size; i++)
      sum += weight(i);
    expect("one member", 0, 290, sum);

    const int *before = cells;
#pragma omp target teams distribute parallel for map(from : cells[ : 10])
    for (int i = 0; i < size; i++)
      cells[i] = scaled(i) + front;
    expect("a base's method", 0, 28, cells[9]);
    expect("the pointer", 0, 1, cells == before);

#pragma omp target nowait
    for (int i = 0; i < size; i++)
      count();
#pragma omp taskwait
    expect("a change, deferred", 0, 10, calls);

    // Only a part is present, and holds all that is used.
    int result = 0;
#pragma omp target data map(to : size, calls, back)
#pragma omp target map(result)
    result = size + inner();
    expect("a part", 0, 24, result);

    // A method that uses no member needs no more than is named, whatever else is present.
#pragma omp target data map(to : front)
#pragma omp target map(result)
    result = twice(back);
    expect("no other member", 0, 8, result);
  }
};

static constexpr Grid read_only(nullptr);

int main() {
  int cells[10], on_host = 0;
  Grid{cells}.run();
  expect("in read-only memory", 0, 41, read_only.total());
#pragma omp target map(on_host)
  NOTE_HOST(on_host);
  return finish(on_host);
}
