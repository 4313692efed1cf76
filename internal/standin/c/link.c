// The program's end of its link to hopsim, which is part of the stand-in for libcuda. link_linux.go is the other end.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "standin.h"

enum { WINDOW_BYTES = 1 << 20, EXIT_REFUSED = 2, NOT_PERMITTED = 800 };

// The messages. Their twins in link_linux.go say what they mean.
struct greeting {
  word pid, forked_from, calls, commands, window, functions;
};

struct call {
  word runtime, thread, caller, arguments[MAX_ARGUMENTS];
  char name[104];
};

enum { RETURN, EXIT, PUT, READ, WRITE, UPDATE, MAP, UNMAP, NEW_STRING, PRINT };

struct command {
  word operation, operands[5];
};

// The addresses of libcuda's functions.
extern void (*const hopsim_functions[])(void);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
  // Of the pipes, hopsim reads calls[0] and writes commands[1].
  int lobby, calls[2], commands[2], window;
  // The window, mapped. It is null until the first call.
  char *bytes;
  word pid, forked_from, threads;
} to_hopsim;
static __thread word this_thread;
// Set while a thread is in a call, and in the thread of a callback.
static __thread int may_not_call;

// A stream's callback has a thread of its own, as in CUDA, so it can wait for a mutex that the caller holds.
static struct {
  struct command reply;
  pthread_t thread;
  int started;
} callback;

static void fail(const char *what) {
  fprintf(stderr, "hopsim: the stand-in for CUDA cannot %s: %s\n", what, strerror(errno));
  _exit(EXIT_REFUSED);
}

// Messages are smaller than PIPE_BUF, so they move whole or not at all.
static void send(int fd, const void *message, size_t bytes) {
  while (write(fd, message, bytes) < 0) {
    if (errno != EINTR) fail("write to hopsim");
  }
}

static void receive(struct command *c) {
  for (size_t got = 0; got < sizeof *c;) {
    ssize_t n = read(to_hopsim.commands[0], (char *)c + got, sizeof *c - got);
    if (n <= 0 && errno != EINTR) fail("read from hopsim");
    got += n > 0 ? (size_t)n : 0;
  }
}

// Ends the process when hopsim does, which leaves the lobby without a reader.
static void *follow_hopsim(void *unused) {
  struct pollfd lobby = {.fd = to_hopsim.lobby};
  while (poll(&lobby, 1, -1) < 0) {
  }
  if (lobby.revents & POLLERR) kill(getpid(), SIGKILL);
  return unused;
}

static void *call_back(void *unused) {
  const word *operands = callback.reply.operands;
  may_not_call = 1;
  ((void (*)(word, word, word))operands[1])(operands[2], operands[3], operands[4]);
  return unused;
}

// The program's signals must go to its own threads, so this one blocks them all.
static pthread_t start_thread(void *(*run)(void *)) {
  sigset_t all, before;
  pthread_t thread;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  errno = pthread_create(&thread, NULL, run, NULL);
  if (errno) fail("start a thread");
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return thread;
}

// A forked child makes a link of its own, if it ever calls.
static void leave_parents_link(void) {
  lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  callback.started = 0;
  if (!to_hopsim.bytes) return;
  munmap(to_hopsim.bytes, WINDOW_BYTES);
  to_hopsim.bytes = NULL;
  to_hopsim.forked_from = to_hopsim.pid;
  int fds[] = {to_hopsim.lobby,       to_hopsim.calls[0],    to_hopsim.calls[1],
               to_hopsim.commands[0], to_hopsim.commands[1], to_hopsim.window};
  for (size_t i = 0; i < sizeof fds / sizeof *fds; i++) close(fds[i]);
}

static void connect_to_hopsim(void) {
  const char *lobby = getenv("HOPSIM_LOBBY");
  errno = ENOENT;
  if (!lobby || (to_hopsim.lobby = open(lobby, O_WRONLY | O_CLOEXEC)) < 0) fail("reach hopsim exec by HOPSIM_LOBBY");
  if (pipe2(to_hopsim.calls, O_CLOEXEC) || pipe2(to_hopsim.commands, O_CLOEXEC)) fail("make a pipe");
  to_hopsim.window = memfd_create("hopsim", MFD_CLOEXEC);
  if (to_hopsim.window < 0 || ftruncate(to_hopsim.window, WINDOW_BYTES)) fail("make shared memory");
  to_hopsim.bytes = mmap(NULL, WINDOW_BYTES, PROT_READ, MAP_SHARED, to_hopsim.window, 0);
  if (to_hopsim.bytes == MAP_FAILED) fail("map shared memory");

  start_thread(follow_hopsim);
  if (!to_hopsim.pid) pthread_atfork(NULL, NULL, leave_parents_link);

  to_hopsim.pid = (word)getpid();
  struct greeting hello = {
      .pid = to_hopsim.pid,
      .forked_from = to_hopsim.forked_from,
      .calls = (word)to_hopsim.calls[0],
      .commands = (word)to_hopsim.commands[1],
      .window = (word)to_hopsim.window,
      .functions = (word)hopsim_functions,
  };
  send(to_hopsim.lobby, &hello, sizeof hello);
}

// Carries out a command that has an answer. Bytes move by system calls, so that a bad address is an error and no crash.
static word obey(const struct command *c) {
  char *address = (char *)c->operands[0], *window = to_hopsim.bytes;
  size_t bytes = c->operands[1];
  switch (c->operation) {
    case READ:
      return pwrite(to_hopsim.window, address, bytes, (off_t)c->operands[2]) == (ssize_t)bytes;
    case WRITE:
      return pread(to_hopsim.window, address, bytes, 0) == (ssize_t)bytes;
    case UPDATE:
      for (size_t i = 0; i < bytes; i++) {
        if (window[i] != window[bytes + i]) address[i] = window[bytes + i];
      }
      return 1;
    case MAP:
      address = mmap(address, bytes, PROT_READ | PROT_WRITE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
      return address == MAP_FAILED ? 0 : (word)address;
    case UNMAP:
      return munmap(address, bytes) == 0;
    case NEW_STRING:
      return (word)strndup(window, bytes);
    case PRINT:
      return fwrite(window, 1, bytes, stdout) == bytes && fflush(stdout) == 0;
  }
  return 0;
}

word hopsim_call(const char *name, int runtime, const void *caller, const word arguments[MAX_ARGUMENTS]) {
  // A callback may make no call. Nor may a signal handler that has interrupted one, though exit makes some.
  if (may_not_call) return NOT_PERMITTED;
  may_not_call = 1;
  int callers_errno = errno, cancel_state;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  pthread_mutex_lock(&lock);
  // Work is done in the order in which it was queued.
  if (callback.started) pthread_join(callback.thread, NULL);
  if (!to_hopsim.bytes) connect_to_hopsim();
  if (!this_thread) this_thread = ++to_hopsim.threads;

  struct call call = {.runtime = (word)runtime, .thread = this_thread, .caller = (word)caller};
  if (arguments) memcpy(call.arguments, arguments, sizeof call.arguments);
  strncpy(call.name, name, sizeof call.name - 1);
  send(to_hopsim.calls[1], &call, sizeof call);

  struct command c;
  for (receive(&c); c.operation != RETURN; receive(&c)) {
    if (c.operation == EXIT) {
      fflush(stdout);
      _exit(EXIT_REFUSED);
    } else if (c.operation == PUT) {
      memcpy((void *)c.operands[0], &c.operands[2], c.operands[1]);
    } else {
      word answer = obey(&c);
      send(to_hopsim.calls[1], &answer, sizeof answer);
    }
  }
  callback.reply = c;
  callback.started = c.operands[1] != 0;
  if (callback.started) callback.thread = start_thread(call_back);
  pthread_mutex_unlock(&lock);
  pthread_setcancelstate(cancel_state, NULL);
  may_not_call = 0;
  errno = callers_errno;
  return c.operands[0];
}
