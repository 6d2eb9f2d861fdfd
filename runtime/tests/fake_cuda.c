/* A strict stand-in for libcuda.so.1, for testing the runtime's side of the driver API with no GPU.
 *
 * It takes the least convenient reading of the documentation. Work runs only when something waits for it, pageable
 * memory is read and written only then, fresh memory is poisoned, freed memory is unmapped, a forked child has no
 * managed memory and shares the pinned, and the driver is gone after its exit handler. A use that the documentation
 * forbids ends the process with status 70.
 *
 * Device memory is host memory. A kernel's or a global's name is its address, and a kernel runs as one thread; one with
 * an ordinary name does nothing. FAKE_CUDA_* variables describe the machine and inject faults, and the fake_cuda_*
 * functions tell what has happened. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { INVALID_VALUE = 1, OUT_OF_MEMORY = 2, NOT_INITIALIZED = 3, DEINITIALIZED = 4, INVALID_DEVICE = 101 };
enum { NOT_READY = 600, PEER_ACCESS_ALREADY_ENABLED = 704 };
enum { MOST_DEVICES = 8, DEEPEST = 8, POISON = 0xa5 };
static const size_t CAPACITY = 1 << 30;

typedef struct Stream Stream;
typedef struct Context Context;

/* A place in a stream: the number of operations before it. */
typedef struct {
  Stream *stream;
  long count;
} Place;

typedef struct Operation {
  struct Operation *next;
  enum { WAIT, COPY, SET, CALL, KERNEL } kind;
  Place place;
  char *to, *from;
  size_t to_pitch, from_pitch, width, rows;
  void (*function)(void *);
  void *argument;
} Operation;

struct Stream {
  Stream *next;
  Context *context;
  bool blocking;
  long queued, done;
  Operation *first, *last;
};

struct Context {
  int device;
  bool retained;
  int fault;
  unsigned peers;
  size_t used;
  long launches;
  /* CUDA's default stream, and the head of the list of all. */
  Stream legacy;
};

typedef struct {
  Context *context;
  Place place;
  bool timed;
} Event;

typedef struct Block {
  struct Block *next;
  enum Kind { DEVICE, PINNED, REGISTERED, MANAGED } kind;
  Context *context;
  char *start;
  size_t bytes;
} Block;

/* A module, and a function in it. */
typedef struct {
  Context *context;
  void (*code)(void *);
} Code;

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static Context contexts[MOST_DEVICES];
static Block *blocks;
static int state = NOT_INITIALIZED;
static bool forked;
static _Thread_local Context *stack[DEEPEST];
static _Thread_local int depth;
static _Thread_local bool in_host_function;

static long setting(const char *name, long otherwise) { return getenv(name) ? atol(getenv(name)) : otherwise; }
static int device_count(void) { return setting("FAKE_CUDA_DEVICES", 1); }
static Context *current(void) { return depth ? stack[depth - 1] : NULL; }

static void require(bool holds, const char *function, const char *rule) {
  if (holds) return;
  fprintf(stderr, "fake libcuda: %s: %s\n", function, rule);
  _exit(70);
}
#define REQUIRE(condition, rule) require(condition, __func__, rule)

static void unlock(int *unused) { pthread_mutex_unlock(&lock); }
#define CALL_OF_DRIVER \
  REQUIRE(!in_host_function, "a host function must not call CUDA"); \
  if (state) return state; \
  __attribute__((cleanup(unlock))) int locked = pthread_mutex_lock(&lock)
#define CALL_IN_CONTEXT \
  CALL_OF_DRIVER; \
  REQUIRE(current(), "no context is current")
#define CALL_IN_STREAM(stream) \
  CALL_IN_CONTEXT; \
  if (!stream) stream = &current()->legacy; \
  REQUIRE(stream->context == current(), "the stream belongs to another context"); \
  if (current()->fault) return current()->fault

/* Memory */

static Block *block_at(const void *address) {
  for (Block *block = blocks; block; block = block->next)
    if ((size_t)((const char *)address - block->start) < block->bytes) return block;
  return NULL;
}

static bool is_on_device(const void *address, size_t bytes) {
  Block *block = block_at(address);
  return block && bytes <= (size_t)(block->start + block->bytes - (const char *)address);
}

/* Pageable memory, or memory that lies wholly in one block. */
static bool is_on_host(const char *address, size_t bytes) {
  return block_at(address) ? is_on_device(address, bytes) : !block_at(address + bytes - 1);
}

static void add_block(enum Kind kind, void *start, size_t bytes) {
  Block *block = malloc(sizeof *block);
  *block = (Block){blocks, kind, current(), start, bytes};
  blocks = block;
}

static int allocate(void **start, size_t bytes, enum Kind kind) {
  if (!bytes) return INVALID_VALUE;
  *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | (kind == PINNED ? MAP_SHARED : MAP_PRIVATE), -1, 0);
  if (*start == MAP_FAILED) return OUT_OF_MEMORY;
  memset(*start, POISON, bytes < 1 << 16 ? bytes : 1 << 16);
  if (kind == DEVICE || kind == MANAGED) madvise(*start, bytes, MADV_DONTFORK);
  return add_block(kind, *start, bytes), 0;
}

static void release(Block *block) {
  Block **link = &blocks;
  while (*link != block) link = &(*link)->next;
  *link = block->next;
  if (block->kind == DEVICE) block->context->used -= block->bytes;
  if (block->kind != REGISTERED) munmap(block->start, block->bytes);
  free(block);
}

/* Streams */

static void run_to(Place place);

static void run(Operation *operation, Context *context) {
  switch (operation->kind) {
  case WAIT:
    return run_to(operation->place);
  case COPY:
    for (size_t row = 0; row < operation->rows; ++row)
      memcpy(operation->to + row * operation->to_pitch, operation->from + row * operation->from_pitch, operation->width);
    return;
  case SET:
    memset(operation->to, (int)operation->from_pitch, operation->width);
    return;
  case CALL:
    in_host_function = true;
    operation->function(operation->argument);
    in_host_function = false;
    return;
  case KERNEL:
    if (operation->function) operation->function(operation->argument);
    free(operation->argument);
    context->fault = setting("FAKE_CUDA_KERNEL_STATUS", 0);
  }
}

static void run_to(Place place) {
  for (Stream *stream = place.stream; stream && stream->done < place.count; ++stream->done) {
    Operation *operation = stream->first;
    stream->first = operation->next;
    if (!stream->context->fault) run(operation, stream->context);
    free(operation);
  }
}

static Place end_of(Stream *stream) { return (Place){stream, stream->queued}; }

static void append(Stream *stream, Operation operation) {
  Operation *copy = malloc(sizeof *copy);
  *copy = operation;
  *(stream->first ? &stream->last->next : &stream->first) = copy;
  stream->last = copy;
  ++stream->queued;
}

/* Work in the default stream and work in the blocking ones follow each other. */
static int enqueue(Stream *stream, Operation operation) {
  Stream *legacy = &stream->context->legacy;
  for (Stream *other = legacy; other; other = other->next) {
    bool is_ordered = stream == legacy ? other->blocking : other == legacy && stream->blocking;
    if (is_ordered && other->first) append(stream, (Operation){.kind = WAIT, .place = end_of(other)});
  }
  return append(stream, operation), 0;
}

static _Atomic long copies;

static int copy(void *to, const void *from, size_t bytes, Stream *stream) {
  copies++;
  return enqueue(stream, (Operation){.kind = COPY, .to = to, .from = (char *)from, .width = bytes, .rows = 1});
}

static int synchronize(Context *context) {
  for (Stream *stream = &context->legacy; stream; stream = stream->next) run_to(end_of(stream));
  return context->fault;
}

/* The driver and its devices */

static void shut_down(void) { state = forked ? state : DEINITIALIZED; }
static void lose_in_child(void) { forked = true, state = NOT_INITIALIZED; }

int cuInit(unsigned flags) {
  int status = forked ? NOT_INITIALIZED : setting("FAKE_CUDA_INIT_STATUS", 0);
  if (status || state != NOT_INITIALIZED) return status;
  atexit(shut_down);
  pthread_atfork(NULL, NULL, lose_in_child);
  return state = 0;
}

int cuDriverGetVersion(int *version) { return *version = setting("FAKE_CUDA_VERSION", 12040), 0; }
int cuGetErrorName(int status, const char **name) { return *name = "CUDA_ERROR_FAKE", 0; }
int cuGetErrorString(int status, const char **words) { return *words = "an injected fault", 0; }
int cuDeviceGetCount(int *count) { CALL_OF_DRIVER; return *count = device_count(), 0; }
int cuDeviceGet(int *device, int number) { CALL_OF_DRIVER; return number < device_count() ? *device = number, 0 : INVALID_DEVICE; }
int cuDeviceGetName(char *name, int room, int device) { CALL_OF_DRIVER; return strncpy(name, "Fake GPU", room), 0; }
int cuDeviceTotalMem_v2(size_t *bytes, int device) { CALL_OF_DRIVER; return *bytes = CAPACITY, 0; }
int cuDeviceCanAccessPeer(int *can, int device, int peer) { CALL_OF_DRIVER; return *can = device != peer && setting("FAKE_CUDA_PEERS", 1), 0; }

int cuDeviceGetAttribute(int *value, int attribute, int device) {
  CALL_OF_DRIVER;
  enum { MULTIPROCESSORS = 16, MAJOR = 75, MINOR = 76, CONCURRENT_MANAGED_ACCESS = 89, HOST_POINTER_FOR_REGISTERED = 91 };
  int capability = setting("FAKE_CUDA_CAPABILITY", 80);
  if (device == 0) capability = setting("FAKE_CUDA_FIRST_CAPABILITY", capability);
  switch (attribute) {
  case MULTIPROCESSORS: return *value = 8, 0;
  case MAJOR: return *value = capability / 10, 0;
  case MINOR: return *value = capability % 10, 0;
  case CONCURRENT_MANAGED_ACCESS: case HOST_POINTER_FOR_REGISTERED: return *value = 1, 0;
  default: return INVALID_VALUE;
  }
}

/* Contexts */

int cuDevicePrimaryCtxRetain(Context **context, int device) {
  CALL_OF_DRIVER;
  if (device >= device_count()) return INVALID_DEVICE;
  *context = &contexts[device];
  (*context)->device = device, (*context)->retained = true, (*context)->legacy.context = *context;
  return 0;
}

int cuCtxGetCurrent(Context **context) { CALL_OF_DRIVER; return *context = current(), 0; }
int cuCtxGetDevice(int *device) { CALL_IN_CONTEXT; return *device = current()->device, 0; }
int cuCtxSynchronize(void) { CALL_IN_CONTEXT; return synchronize(current()); }
int cuCtxSetLimit(int limit, size_t value) { CALL_IN_CONTEXT; return 0; }
int cuCtxPopCurrent_v2(Context **context) { CALL_IN_CONTEXT; return *context = stack[--depth], 0; }

int cuCtxPushCurrent_v2(Context *context) {
  CALL_OF_DRIVER;
  REQUIRE(context && depth < DEEPEST, "a context is pushed and never popped");
  return stack[depth++] = context, 0;
}

int cuCtxSetCurrent(Context *context) {
  CALL_OF_DRIVER;
  depth -= depth > 0;
  return context ? cuCtxPushCurrent_v2(context) : 0;
}

int cuCtxEnablePeerAccess(Context *peer, unsigned flags) {
  CALL_IN_CONTEXT;
  REQUIRE(peer != current() && !flags && setting("FAKE_CUDA_PEERS", 1), "that is no peer");
  if (current()->peers >> peer->device & 1) return PEER_ACCESS_ALREADY_ENABLED;
  return current()->peers |= 1u << peer->device, 0;
}

/* Allocation */

int cuMemAlloc_v2(void **start, size_t bytes) {
  CALL_IN_CONTEXT;
  if (bytes > CAPACITY - current()->used) return OUT_OF_MEMORY;
  int status = allocate(start, bytes, DEVICE);
  return current()->used += status ? 0 : bytes, status;
}

int cuMemAllocManaged(void **start, size_t bytes, unsigned flags) { CALL_IN_CONTEXT; return allocate(start, bytes, MANAGED); }
int cuMemGetInfo_v2(size_t *left, size_t *all) { CALL_IN_CONTEXT; return *left = CAPACITY - current()->used, *all = CAPACITY, 0; }

int cuMemHostAlloc(void **start, size_t bytes, unsigned flags) {
  CALL_IN_CONTEXT;
  return setting("FAKE_CUDA_NO_PINNING", 0) ? OUT_OF_MEMORY : allocate(start, bytes, PINNED);
}

int cuMemHostRegister_v2(char *start, size_t bytes, unsigned flags) {
  CALL_IN_CONTEXT;
  REQUIRE(!block_at(start) && !block_at(start + bytes - 1), "the range is known already");
  return setting("FAKE_CUDA_NO_PINNING", 0) ? OUT_OF_MEMORY : (add_block(REGISTERED, start, bytes), 0);
}

/* Freeing need not wait for the work that still uses a block, so here it does not. */
static int release_if(void *start, unsigned kinds, const char *function) {
  Block *block = block_at(start);
  require(block && block->start == start && kinds >> block->kind & 1, function, "that is not a block of this kind");
  return release(block), 0;
}

int cuMemFree_v2(void *start) { CALL_IN_CONTEXT; return release_if(start, 1 << DEVICE | 1 << MANAGED, __func__); }
int cuMemFreeHost(void *start) { CALL_IN_CONTEXT; return release_if(start, 1 << PINNED, __func__); }

int cuMemHostUnregister(void *start) {
  CALL_IN_CONTEXT;
  return block_at(start) ? release_if(start, 1 << REGISTERED, __func__) : INVALID_VALUE;
}

int cuPointerGetAttributes(unsigned count, const int *attributes, int **values, void *pointer) {
  CALL_OF_DRIVER;
  enum { MEMORY_TYPE = 2, IS_MANAGED = 8, DEVICE_ORDINAL = 9 };
  Block *block = block_at(pointer);
  for (unsigned index = 0; index < count; ++index) switch (attributes[index]) {
    case MEMORY_TYPE: *values[index] = !block ? 0 : block->kind == DEVICE || block->kind == MANAGED ? 2 : 1; break;
    case IS_MANAGED: *values[index] = block && block->kind == MANAGED; break;
    case DEVICE_ORDINAL: *values[index] = block ? block->context->device : -2; break;
    default: return INVALID_VALUE;
    }
  return 0;
}

/* Streams and events */

int cuStreamCreate(Stream **stream, unsigned flags) {
  CALL_IN_CONTEXT;
  *stream = malloc(sizeof **stream);
  **stream = (Stream){.next = current()->legacy.next, .context = current(), .blocking = !flags};
  return current()->legacy.next = *stream, 0;
}

int cuStreamSynchronize(Stream *stream) { CALL_IN_STREAM(stream); return run_to(end_of(stream)), current()->fault; }

/* A program that polls must see its work end, so each question runs one operation. */
int cuStreamQuery(Stream *stream) {
  CALL_IN_STREAM(stream);
  return stream->first ? run_to((Place){stream, stream->done + 1}), NOT_READY : 0;
}

int cuStreamWaitEvent(Stream *stream, Event *event, unsigned flags) {
  CALL_IN_STREAM(stream);
  return enqueue(stream, (Operation){.kind = WAIT, .place = event->place});
}

int cuLaunchHostFunc(Stream *stream, void (*function)(void *), void *argument) {
  CALL_IN_STREAM(stream);
  return enqueue(stream, (Operation){.kind = CALL, .function = function, .argument = argument});
}

int cuEventCreate(Event **event, unsigned flags) {
  CALL_IN_CONTEXT;
  *event = malloc(sizeof **event);
  return **event = (Event){.context = current(), .timed = !(flags & 2)}, 0;
}

int cuEventRecord(Event *event, Stream *stream) {
  CALL_IN_STREAM(stream);
  REQUIRE(event->context == stream->context, "the event and the stream belong to different contexts");
  enqueue(stream, (Operation){.kind = WAIT});
  return event->place = end_of(stream), 0;
}

static bool has_happened(Event *event) { return !event->place.stream || event->place.stream->done >= event->place.count; }

int cuEventQuery(Event *event) { CALL_OF_DRIVER; return has_happened(event) ? event->context->fault : NOT_READY; }
int cuEventSynchronize(Event *event) { CALL_OF_DRIVER; return run_to(event->place), event->context->fault; }
int cuEventDestroy_v2(Event *event) { CALL_OF_DRIVER; return free(event), 0; }

int cuEventElapsedTime(float *milliseconds, Event *start, Event *end) {
  CALL_OF_DRIVER;
  REQUIRE(start->timed && end->timed && start->place.stream && end->place.stream, "an event has no time");
  return has_happened(start) && has_happened(end) ? *milliseconds = 1.5004f, 0 : NOT_READY;
}

/* Copies */

int cuMemcpyAsync(void *to, void *from, size_t bytes, Stream *stream) {
  CALL_IN_STREAM(stream);
  REQUIRE(is_on_host(to, bytes) && is_on_host(from, bytes), "a range leaves its block");
  return copy(to, from, bytes, stream);
}

int cuMemcpyHtoDAsync_v2(void *to, void *from, size_t bytes, Stream *stream) {
  CALL_IN_STREAM(stream);
  REQUIRE(is_on_device(to, bytes) && is_on_host(from, bytes), "a range leaves its block");
  return copy(to, from, bytes, stream);
}

int cuMemcpyDtoHAsync_v2(void *to, void *from, size_t bytes, Stream *stream) {
  CALL_IN_STREAM(stream);
  REQUIRE(is_on_host(to, bytes) && is_on_device(from, bytes), "a range leaves its block");
  return copy(to, from, bytes, stream);
}

int cuMemcpyHtoD_v2(void *to, void *from, size_t bytes) {
  CALL_IN_CONTEXT;
  copy(to, from, bytes, &current()->legacy);
  return cuStreamSynchronize(NULL);
}

int cuMemsetD8Async(void *to, unsigned char value, size_t bytes, Stream *stream) {
  CALL_IN_STREAM(stream);
  REQUIRE(is_on_device(to, bytes), "the range leaves its block");
  return enqueue(stream, (Operation){.kind = SET, .to = to, .from_pitch = value, .width = bytes});
}

typedef struct { size_t x, y; int is; char *host, *device; void *array; size_t pitch; } Side;
typedef struct { Side from, to; size_t width, rows; } Copy2D;

static char *checked_start(Side side, const Copy2D *plan) {
  size_t span = (plan->rows - 1) * side.pitch + plan->width;
  REQUIRE(side.pitch >= plan->width, "the rows overlap");
  REQUIRE(side.is == 1 ? is_on_host(side.host, span) : is_on_device(side.device, span), "a range leaves its block");
  return side.is == 1 ? side.host : side.device;
}

int cuMemcpy2DAsync_v2(const Copy2D *plan, Stream *stream) {
  CALL_IN_STREAM(stream);
  if (setting("FAKE_CUDA_NO_PITCHES", 0)) return INVALID_VALUE;
  return enqueue(stream, (Operation){.kind = COPY, .to = checked_start(plan->to, plan), .from = checked_start(plan->from, plan),
                                     .to_pitch = plan->to.pitch, .from_pitch = plan->from.pitch, .width = plan->width, .rows = plan->rows});
}

/* Kernels */

static Code *new_code(size_t address) {
  Code *code = malloc(sizeof *code);
  return *code = (Code){current(), (void (*)(void *))address}, code;
}

static size_t address_in(const char *name) { return strncmp(name, "0x", 2) ? 0 : strtoull(name, NULL, 16); }

/* What the driver takes for itself, for code and for the stacks of threads. */
static bool has_room(const char *variable) { return (size_t)setting(variable, 0) <= CAPACITY - current()->used; }

int cuModuleLoadData(Code **module, void *image) {
  CALL_IN_CONTEXT;
  if (setting("FAKE_CUDA_NAMES_IMAGES", 0)) {
    const char *kind = !memcmp(image, "\177ELF", 4) ? "a cubin" : strstr(image, ".target") ? "PTX" : "no image";
    fprintf(stderr, "fake libcuda: %s\n", kind);
  }
  return has_room("FAKE_CUDA_MODULE_BYTES") ? *module = new_code(0), 0 : OUT_OF_MEMORY;
}

int cuModuleLoadDataEx(Code **module, void *image, unsigned count, int *options, void **values) { return cuModuleLoadData(module, image); }
int cuFuncGetModule(Code **module, Code *function) { CALL_IN_CONTEXT; return *module = function, 0; }
int cuFuncGetAttribute(int *value, int attribute, Code *function) { CALL_OF_DRIVER; return *value = 1024, 0; }

int cuModuleGetFunction(Code **function, Code *module, const char *name) {
  CALL_IN_CONTEXT;
  REQUIRE(module->context == current(), "the module belongs to another context");
  return *function = new_code(address_in(name)), 0;
}

int cuModuleGetGlobal_v2(size_t *global, size_t *bytes, Code *module, const char *name) {
  CALL_IN_CONTEXT;
  enum { NOT_FOUND = 500 };
  if (strstr(name, "__accc_waits")) return setting("FAKE_CUDA_KERNELS_WAIT", 0) ? 0 : NOT_FOUND;
  return (*global = address_in(name)) ? 0 : NOT_FOUND;
}

int cuOccupancyMaxActiveBlocksPerMultiprocessor(int *count, Code *function, int threads, size_t shared) {
  CALL_IN_CONTEXT;
  return *count = 2048 / threads, 0;
}

int cuLaunchKernel(Code *kernel, unsigned x, unsigned y, unsigned z, unsigned lanes, unsigned workers, unsigned depth,
                   unsigned shared, Stream *stream, void **parameters, void **extra) {
  CALL_IN_STREAM(stream);
  REQUIRE(kernel->context == current(), "the function belongs to another context");
  REQUIRE(x && y && z && lanes && workers && lanes * workers * depth <= 1024 && y <= 65535 && z <= 65535, "the shape is invalid");
  REQUIRE(!parameters && extra[0] == (void *)1 && extra[2] == (void *)2 && *(size_t *)extra[3] <= 4096 && !extra[4], "the arguments are invalid");
  int status = setting("FAKE_CUDA_LAUNCH_STATUS", has_room("FAKE_CUDA_STACK_BYTES") ? 0 : OUT_OF_MEMORY);
  if (status) return status;
  size_t bytes = *(size_t *)extra[3];
  ++current()->launches;
  return enqueue(stream, (Operation){.kind = KERNEL, .function = kernel->code, .argument = memcpy(malloc(bytes), extra[1], bytes)});
}

typedef struct {
  unsigned gangs[3], threads[3], shared;
  Stream *stream;
  struct { int id, padding, value; } *attributes;
  unsigned attribute_count;
} Configuration;

static _Atomic long early_starts;

int cuLaunchKernelEx(Configuration *it, Code *kernel, void **parameters, void **extra) {
  enum { EARLY_START = 6 };
  early_starts += it->attribute_count == 1 && it->attributes->id == EARLY_START && it->attributes->value == 1;
  return cuLaunchKernel(kernel, it->gangs[0], it->gangs[1], it->gangs[2], it->threads[0], it->threads[1], it->threads[2],
                        it->shared, it->stream, parameters, extra);
}

/* For tests */

long fake_cuda_copies(void) { return copies; }
long fake_cuda_early_starts(void) { return early_starts; }

/* A bit for each device that has a context. */
long fake_cuda_contexts(void) {
  long devices = 0;
  for (int device = 0; device < MOST_DEVICES; ++device) devices |= contexts[device].retained << device;
  return devices;
}

long fake_cuda_current_device(void) { return current() ? current()->device : -1; }
long fake_cuda_peers(long device) { return contexts[device].peers; }
long fake_cuda_used(long device) { return contexts[device].used; }
long fake_cuda_launches(long device) { return contexts[device].launches; }
long fake_cuda_shut_down(void) { return shut_down(), 0; }

/* 0 for pageable memory, and then device, pinned, registered and managed. */
long fake_cuda_kind(const void *address) { return block_at(address) ? block_at(address)->kind + 1 : 0; }

/* A kernel that CUDA's runtime has loaded on the current device. */
Code *fake_cuda_function(void) { return new_code(0); }

/* What cudaSetDevice does. */
long fake_cuda_set_device(long device) {
  Context *context;
  return cuInit(0) || cuDevicePrimaryCtxRetain(&context, device) || cuCtxSetCurrent(context);
}

/* A library's routine: it fills memory on the current device, in the default stream unless it is given one. */
long fake_cuda_library_fill(void *to, long value, size_t bytes, Stream *stream) {
  CALL_IN_CONTEXT;
  Block *block = block_at(to);
  REQUIRE(block && (block->kind != DEVICE || block->context == current()), "the current device does not reach that memory");
  return cuMemsetD8Async(to, value, bytes, stream);
}
