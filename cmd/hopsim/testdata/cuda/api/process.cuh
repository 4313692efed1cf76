// Callbacks, threads, children, and the order of output.
#include <sys/wait.h>
#include <unistd.h>

#include <condition_variable>
#include <mutex>
#include <thread>

static void check_callbacks() {
  static std::mutex mutex;
  static std::condition_variable called;
  static int seen;
  int* value = managed<int>(1);
  add<<<1, 1>>>(value, 1, 5);
  {
    // The callback needs a mutex that its caller holds.
    std::unique_lock<std::mutex> held(mutex);
    OK(cudaLaunchHostFunc(0, [](void* p) {
      std::lock_guard<std::mutex> guard(mutex);
      seen = *(int*)p;
      called.notify_one();
    }, value));
    called.wait(held, [] { return seen != 0; });
    EQUAL(seen, 5);
  }
  // Later work waits for a slow one.
  OK(cudaStreamAddCallback(0, [](cudaStream_t, cudaError_t status, void* p) {
    usleep(20000);
    *(int*)p = status == cudaSuccess && cudaDeviceSynchronize() == cudaErrorNotPermitted ? 50 : 0;
  }, value, 0));
  add<<<1, 1>>>(value, 1, 5);
  OK(cudaDeviceSynchronize());
  EQUAL(*value, 55);
}

static void check_threads() {
  const int threads = 4, rounds = 20;
  int* counts = managed<int>(threads);
  cudaError_t last[threads];
  std::vector<std::thread> running;
  for (int t = 0; t < threads; t++) {
    running.emplace_back([=, &last] {
      if (t == 2) cudaSetDevice(1);
      for (int i = 0; i < rounds; i++) add<<<1, t + 1, 0, cudaStreamPerThread>>>(counts + t, 1, t);
      cudaStreamSynchronize(cudaStreamPerThread);
      last[t] = cudaGetLastError();
    });
  }
  for (int t = 0; t < threads; t++) {
    running[t].join();
    EQUAL(counts[t], rounds * t);
    EQUAL(last[t], t == 2 ? cudaErrorInvalidDevice : cudaSuccess);
  }
  OK(cudaGetLastError());
}

// CUDA allows a child that is forked before the first call.
static void check_fork() {
  pid_t child = fork();
  int* value = managed<int>(1);
  add<<<1, 1>>>(value, 1, child ? 1 : 2);
  OK(cudaDeviceSynchronize());
  if (!child) exit(*value + 40);
  int status;
  waitpid(child, &status, 0);
  CHECK(*value == 1 && WIFEXITED(status) && WEXITSTATUS(status) == 42);
}

__global__ void say(int number) { printf("%d device\n", number); }

// A kernel's output appears at the next launch or wait, and at the latest when the program ends.
static void print_in_order() {
  puts("1 host");
  say<<<1, 1>>>(3);
  puts("2 host");
  OK(cudaDeviceSynchronize());
  puts("4 host");
  say<<<1, 1>>>(5);
}
