// Checks for programs that test hopsim exec. A failure is printed and counted, and the program goes on.
#pragma once
#include <cstdio>

static int failures;

#define CHECK(condition) \
  ((condition) ? (void)0 : (void)(failures++, printf("%s:%d: not true: %s\n", __FILE__, __LINE__, #condition)))
#define EQUAL(got, want) check_equal((long long)(got), (long long)(want), #got, __FILE__, __LINE__)
#define OK(call) EQUAL(call, 0)

static void check_equal(long long got, long long want, const char* text, const char* file, int line) {
  if (got != want) failures++, printf("%s:%d: %s is %lld, not %lld\n", file, line, text, got, want);
}

template <class T>
T* managed(size_t count) {
  T* p = nullptr;
  OK(cudaMallocManaged(&p, count * sizeof(T)));
  return p;
}
