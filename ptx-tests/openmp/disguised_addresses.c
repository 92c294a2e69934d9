// A region reaches a local of its serial code, however the address gets there.
// COMPILER: cc
#include "device_check.h"
#include <alloca.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { N = 64 };
typedef struct { int *data; long size; } View;
struct Node { struct Node *next; int value; };

#pragma omp begin declare target
static void copy_words(void *to, const void *from, int words) {
  for (int i = 0; i < words; i++)
    memcpy((char *)to + 4 * i, (const char *)from + 4 * i, 4);
}
static int sum_of(const int *cells) {
  int sum = 0;
  for (int i = 0; i < N; i++)
    sum += cells[i];
  return sum;
}
static void put(int value, int *to) { *to = value; }
#pragma omp end declare target

static void address_copied_by_words(void) {
#pragma omp target
  {
    int cells[N] = {0};
    View first = {cells, N}, second;
    copy_words(&second, &first, sizeof(View) / 4);
#pragma omp parallel for
    for (int i = 0; i < N; i++)
      second.data[i] = 1;
    EQUAL(N, sum_of(cells));
  }
}

static void union_of_double_and_pointer(int is_number) {
  int out[N] = {0};
#pragma omp target map(out)
  {
    int cells[N] = {0};
    union { double number; int *array; } given, operand;
    if (is_number)
      given.number = 1.5;
    else
      given.array = cells;
    operand = given;
    if (is_number)
      operand.number *= 2;
#pragma omp parallel for
    for (int i = 0; i < N; i++)
      if (is_number)
        out[i] = operand.number;
      else
        operand.array[i] = 1;
    EQUAL(is_number ? 0 : N, sum_of(cells));
    EQUAL(is_number ? 3 * N : 0, sum_of(out));
  }
}

static void interior_pointer_in_mapped_data(int which) {
  View views[2], *view = views;
#pragma omp target map(alloc : view[0:2])
  {
    int tile[34];
#pragma omp parallel num_threads(32)
    {
      int i = omp_get_thread_num(), mirror = omp_get_num_threads() - 1 - i;
      if (i == 0)
        view[0].data = tile + 1;
      tile[i + 1] = i;
#pragma omp barrier
      EQUAL(mirror, view[which].data[mirror]);
    }
  }
}

static void last_element_of_large_local(long n) {
#pragma omp target
  {
    int large[13000];
#pragma omp parallel for
    for (int i = 0; i < n; i++)
      large[i] = i;
    put(7, &large[n - 1]);
    EQUAL(7, large[12999]);
  }
}

static void alloca_in_loop(int count) {
#pragma omp target
  {
    struct Node *head = 0;
    for (int k = 1; k <= count; k++) {
      struct Node *node = alloca(sizeof *node);
      node->next = head, node->value = k, head = node;
    }
#pragma omp parallel for
    for (int i = 0; i < count; i++) {
      struct Node *node = head;
      for (int k = 0; k < i; k++)
        node = node->next;
      node->value += 1;
    }
    int digits = 0;
    for (; head; head = head->next)
      digits = digits * 10 + head->value;
    EQUAL(432, digits);
  }
}

static void address_as_text(void) {
#pragma omp target
  {
    int cells[N] = {0};
    char text[24];
    snprintf(text, sizeof text, "%p", (void *)cells);
#pragma omp parallel for
    for (int i = 0; i < N; i++)
      ((int *)strtoul(text, 0, 16))[i] = 1;
    EQUAL(N, sum_of(cells));
  }
}

/* A thread's own local, whose address only its decisions and a table hand on. */
static void address_bit_by_bit(void) {
  char bits[64], digits[16];
#pragma omp target parallel num_threads(2) map(alloc : bits, digits)
  {
    int compared = 0, looked_up = 0;
    if (omp_get_thread_num() == 0) {
      for (int k = 0; k < 64; k++)
        if (((uintptr_t)&compared >> k) % 4 > 1)
          bits[(k + 1) % 64] = 'y';
        else
          bits[(k + 1) % 64] = 'n';
      for (int k = 0; k < 16; k++)
        digits[k] = "abcdefghijklmnop"[(uintptr_t)&looked_up >> 4 * k & 15];
    }
#pragma omp barrier
    if (omp_get_thread_num() == 1) {
      uintptr_t first = 0, second = 0;
      for (int k = 0; k < 64; k++)
        first |= (uintptr_t)(bits[k] == 'y') << k;
      for (int k = 0; k < 16; k++)
        second |= (uintptr_t)(digits[k] - 'a') << 4 * k;
      *(int *)first = 5, *(int *)second = 7;
    }
#pragma omp barrier
    EQUAL(omp_get_thread_num() == 0 ? 57 : 0, 10 * compared + looked_up);
  }
}

int main(int one, char **words) {
  address_copied_by_words();
  union_of_double_and_pointer(one - 1);
  union_of_double_and_pointer(one);
  interior_pointer_in_mapped_data(one - 1);
  last_element_of_large_local(13000 * one);
  alloca_in_loop(one + 2);
  address_as_text();
  address_bit_by_bit();
  return FINISH();
}
