// CASE: -DCAPTURE=*this
// LOSES: store ptr
// CASE: -DCAPTURE=this
// KEEPS:
struct Line {
  int slope, offset, result;
  struct {
    union {
      Line *self;
    };
  } link;
  void run() {
    auto at = [CAPTURE](int x) { return slope * x; };
#pragma omp target
    {
      result = at(offset);
      link.self = this;
    }
  }
};
void run(Line &line) { line.run(); }
