// A stand-in for libnvidia-ml.so.1. The names in capitals that are not defined here come from layout.go.
#include <fcntl.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { OK = 0, INVALID_ARGUMENT = 2, INSUFFICIENT_SIZE = 7, NOT_LOADED = 9, TIMEOUT = 10, GPU_IS_LOST = 15, VERSION_MISMATCH = 25 };
enum { SW_THERMAL_BIT = 0x20, XID_EVENT = 0x8, CLOCK_TYPE_MEMORY = 2, NO_CALL = -1 };

typedef _Atomic int64_t word; // a card's handle points at its first word
typedef unsigned long long u64;

typedef struct { char legacy_id[16]; unsigned domain, bus, device, device_id, subsystem_id; char id[32]; } pci_info;
typedef struct { unsigned version, sensor; int celsius; } temperature_v1;
typedef struct { unsigned gpu, memory; } utilisation;
typedef struct { u64 total, free, used; } memory_v1;
typedef struct { unsigned version; u64 total, reserved, free, used; } memory_v2;
typedef struct { unsigned pid; u64 memory; } process_v1;
typedef struct { unsigned pid; u64 memory; unsigned gpu_instance, compute_instance; } process_v2;
typedef struct { word *card; u64 type, data; unsigned gpu_instance, compute_instance; } event;
typedef struct { word *card; int64_t seen; } event_set;

static word *_Atomic state;
static _Atomic unsigned card_count;
static _Atomic int users;

// A call with no library behind it ends a real program, so no test may get away with one.
static void require_init(void) {
  if (users > 0) return;
  fputs("NVML double: a call without a successful nvmlInit\n", stderr);
  _exit(127);
}

int nvmlInit_v2(void) {
  const char *path = getenv(STATE_VARIABLE);
  struct stat info;
  int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
  if (fd < 0) return NOT_LOADED;
  word *mapped = fstat(fd, &info) ? MAP_FAILED : mmap(NULL, info.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  close(fd);
  if (mapped == MAP_FAILED) return NOT_LOADED;
  if (mapped[INIT_CODE]) return mapped[INIT_CODE];
  state = mapped;
  card_count = (info.st_size / sizeof(word) - DRIVER_WORDS) / CARD_WORDS;
  users++;
  return OK;
}

int nvmlShutdown(void) {
  require_init();
  users--;
  return OK;
}

const char *nvmlErrorString(int code) { return code == OK ? "Success" : "An error of the NVML double"; }

static int enter(word *card, int call) {
  require_init();
  while (card[HUNG]) usleep(1000);
  if (card[LOST]) return GPU_IS_LOST;
  return call == NO_CALL ? OK : card[CODES + call];
}

#define ENTER(card, call) do { int code = enter(card, call); if (code) return code; } while (0)

// ANSWER ends a reading: with the code or the value that a test has set, or else with the card's own value.
#define ANSWER(card, call, out, value) ENTER(card, call); out = card[FORCED + call] ? card[VALUES + call] : (value); return OK

static int copy_text(char *out, unsigned size, const void *text) {
  return (unsigned)snprintf(out, size, "%s", (const char *)text) < size ? OK : INSUFFICIENT_SIZE;
}

// Identity

int nvmlSystemGetDriverVersion(char *out, unsigned size) { require_init(); return copy_text(out, size, VERSION); }
int nvmlDeviceGetCount_v2(unsigned *out) { require_init(); *out = card_count; return OK; }
int nvmlDeviceGetUUID(word *card, char *out, unsigned size) { ENTER(card, NO_CALL); return copy_text(out, size, (void *)(card + UUID)); }
int nvmlDeviceGetName(word *card, char *out, unsigned size) { ENTER(card, NO_CALL); return copy_text(out, size, (void *)(card + NAME)); }
int nvmlDeviceGetPciInfo_v3(word *card, pci_info *out) { ENTER(card, NO_CALL); *out = (pci_info){.bus = card[BUS]}; return OK; }

int nvmlDeviceGetHandleByIndex_v2(unsigned index, word **out) {
  require_init();
  if (index >= card_count) return INVALID_ARGUMENT;
  word *card = state + DRIVER_WORDS + index * CARD_WORDS;
  ENTER(card, HANDLE);
  *out = card;
  return OK;
}

// Clocks and heat

static int64_t lower(int64_t a, int64_t b) { return a < b ? a : b; }
static int hot(word *card) { return card[HEAT] >= THROTTLE_C * 1000; }

static int64_t sm_clock(word *card) {
  int64_t mhz = MAX_MHZ, locked = card[LOCKED_MHZ];
  if (locked) mhz = lower(mhz, locked);
  if (hot(card)) mhz = lower(mhz, HOT_MHZ);
  if (card[SAG_LEFT]) mhz = lower(mhz, card[SAG_MHZ]);
  return mhz;
}

static int64_t clock_events(word *card) { return hot(card) || card[SAG_LEFT] ? SW_THERMAL_BIT : 0; }

// read_heat gives the temperature and then, at rest, cools the card for the next reading.
static int64_t read_heat(word *card) {
  int64_t heat = card[HEAT], spent_sag = 1;
  if (!atomic_exchange(card + WORKED, 0)) {
    card[HEAT] -= lower(card[COOL_STEP], heat - lower(heat, AMBIENT_C * 1000));
    atomic_compare_exchange_strong(card + SAG_LEFT, &spent_sag, 0);
  }
  return heat / 1000;
}

int nvmlDeviceGetClockInfo(word *card, int type, unsigned *out) {
  if (type == CLOCK_TYPE_MEMORY) { ANSWER(card, MEMORY_CLOCK, *out, 6251); }
  ANSWER(card, SM_CLOCK, *out, sm_clock(card));
}

int nvmlDeviceGetMaxClockInfo(word *card, int type, unsigned *out) {
  ENTER(card, NO_CALL);
  *out = type == CLOCK_TYPE_MEMORY ? 6251 : MAX_MHZ;
  return OK;
}

int nvmlDeviceGetCurrentClocksEventReasons(word *card, u64 *out) { ANSWER(card, CLOCK_EVENTS, *out, clock_events(card)); }
int nvmlDeviceGetCurrentClocksThrottleReasons(word *card, u64 *out) { ANSWER(card, CLOCK_EVENTS, *out, clock_events(card)); }
int nvmlDeviceGetTemperature(word *card, int sensor, unsigned *out) { ANSWER(card, TEMPERATURE, *out, read_heat(card)); }

int nvmlDeviceGetTemperatureV(word *card, temperature_v1 *out) {
  if (out->version != (sizeof *out | 1 << 24)) return VERSION_MISMATCH;
  ANSWER(card, TEMPERATURE, out->celsius, read_heat(card));
}

int nvmlDeviceSetGpuLockedClocks(word *card, unsigned least, unsigned most) {
  ENTER(card, LOCK);
  if (least > most) return INVALID_ARGUMENT;
  card[LOCKED_MHZ] = most;
  card[LOCKS]++;
  return OK;
}

int nvmlDeviceResetGpuLockedClocks(word *card) { ENTER(card, UNLOCK); card[LOCKED_MHZ] = 0; return OK; }

// Power and use. A card reads fully busy at any clock.

int nvmlDeviceGetPowerUsage(word *card, unsigned *out) { ANSWER(card, POWER, *out, 58360); }
int nvmlDeviceGetEnforcedPowerLimit(word *card, unsigned *out) { ANSWER(card, POWER_LIMIT, *out, 72000); }
int nvmlDeviceGetMigMode(word *card, unsigned *now, unsigned *next) { *next = 0; ANSWER(card, MIG_MODE, *now, 0); }
int nvmlDeviceGetTotalEnergyConsumption(word *card, u64 *out) { ANSWER(card, ENERGY, *out, card[ENERGY_USED]); }
int nvmlDeviceGetUtilizationRates(word *card, utilisation *out) { out->memory = 0; ANSWER(card, UTILISATION, out->gpu, 100); }

// Processes and memory

static const u64 process_bytes = 1024ull << 20, total_bytes = (u64)MEMORY_MIB << 20;

static unsigned list_pids(word *card, int graphics, unsigned *pids) {
  unsigned count = 0;
  for (int i = 0; i < MOST_PROCESSES; i++) {
    int64_t entry = card[PROCESSES + i];
    if (entry && !!(entry & GRAPHICS) == graphics) pids[count++] = entry;
  }
  return count;
}

static u64 used_bytes(word *card) {
  unsigned pids[MOST_PROCESSES];
  return lower(process_bytes * (list_pids(card, 0, pids) + list_pids(card, 1, pids)), total_bytes);
}

int nvmlDeviceGetMemoryInfo(word *card, memory_v1 *out) { out->total = total_bytes; ANSWER(card, MEMORY, out->used, used_bytes(card)); }

int nvmlDeviceGetMemoryInfo_v2(word *card, memory_v2 *out) {
  if (out->version != (sizeof *out | 2 << 24)) return VERSION_MISMATCH;
  out->total = total_bytes;
  ANSWER(card, MEMORY, out->used, used_bytes(card));
}

#define PROCESS_LIST(name, call, entry)                                           \
  int name(word *card, unsigned *count, entry *out) {                             \
    ENTER(card, call);                                                            \
    unsigned pids[MOST_PROCESSES], room = *count;                                 \
    *count = list_pids(card, call == GRAPHICS_PROCESSES, pids);                   \
    if (*count > room) return INSUFFICIENT_SIZE;                                  \
    for (unsigned i = 0; i < *count; i++) out[i] = (entry){pids[i], process_bytes}; \
    return OK;                                                                    \
  }

PROCESS_LIST(nvmlDeviceGetComputeRunningProcesses, COMPUTE_PROCESSES, process_v1)
PROCESS_LIST(nvmlDeviceGetComputeRunningProcesses_v3, COMPUTE_PROCESSES, process_v2)
PROCESS_LIST(nvmlDeviceGetGraphicsRunningProcesses, GRAPHICS_PROCESSES, process_v1)
PROCESS_LIST(nvmlDeviceGetGraphicsRunningProcesses_v3, GRAPHICS_PROCESSES, process_v2)

// Events. A set watches one card.

int nvmlEventSetCreate(event_set **out) { require_init(); *out = calloc(1, sizeof **out); return OK; }
int nvmlEventSetFree(event_set *set) { require_init(); free(set); return OK; }

int nvmlDeviceRegisterEvents(word *card, u64 types, event_set *set) {
  ENTER(card, REGISTER_EVENTS);
  if (set->card || types != XID_EVENT) return INVALID_ARGUMENT;
  *set = (event_set){card, card[XID_COUNT]};
  return OK;
}

int nvmlEventSetWait_v2(event_set *set, event *out, unsigned timeout_ms) {
  word *card = set->card;
  if (!card) return INVALID_ARGUMENT;
  int code = enter(card, NO_CALL);
  for (; set->seen == card[XID_COUNT]; timeout_ms--) {
    if (code || timeout_ms == 0) return code ? code : TIMEOUT;
    usleep(1000);
  }
  *out = (event){card, XID_EVENT, card[XIDS + set->seen++ % MOST_XIDS]};
  return OK;
}
