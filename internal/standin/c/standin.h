// What the stand-ins for CUDA's libraries share. Each of their functions hands its name and arguments to hopsim.
#ifndef HOPSIM_STANDIN_H
#define HOPSIM_STANDIN_H

#include <stdint.h>

typedef uint64_t word;

// As cuda.MaxArguments.
enum { MAX_ARGUMENTS = 16 };

// Has hopsim carry out a call, and returns its result. The runtime is libcudart's major version, or else 0.
word hopsim_call(const char *name, int runtime, const void *caller, const word arguments[MAX_ARGUMENTS]);

#define CALL(name, ...) hopsim_call(#name, RUNTIME, __builtin_return_address(0), (word[MAX_ARGUMENTS]){__VA_ARGS__})

// On x86-64 and AArch64 every integer, pointer and dim3 is passed as whole words, in order. So one prototype serves
// nearly all functions: the words past a function's own are its caller's, and are read but not used.
#define FORWARD(name)                                                                                          \
  word name(word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k, word l,    \
            word m, word n, word o, word p) {                                                                  \
    return CALL(name, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p);                                         \
  }

// A function that hopsim lacks is refused by its name alone.
#define REFUSE(name) \
  word name(void) { return hopsim_call(#name, RUNTIME, __builtin_return_address(0), 0); }

// A program that is built for a default stream per thread calls some functions by one of two other names.
#define PER_THREAD(forward, name) \
  forward(name##_ptsz) __typeof__(name) name##_ptds __attribute__((alias(#name "_ptsz")));

// These take structs that are too large for registers, and give hopsim their addresses.
typedef struct {
  word members[3];
} extent;
typedef struct {
  word members[4];
} pitched_pointer;

#define FORWARD_EXTENT(name) \
  word name(word out, extent e) { return CALL(name, out, (word)&e); }
#define FORWARD_PITCHED(name) \
  word name(pitched_pointer p, word value, extent e, word stream) { return CALL(name, (word)&p, value, (word)&e, stream); }

#endif
