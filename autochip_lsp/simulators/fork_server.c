/* A VPI module for vvp. $autochip_fork(number, milliseconds, stall) splits the simulation in two.
 *
 * The copy gets 1, and runs until it ends, has used that much processor time, or has spent `stall` milliseconds at one
 * simulated time. The original waits for it, and gets 0.
 * The few declarations of IEEE 1364's vpi_user.h that are needed stand here, so that no header has to be installed.
 */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SYSTEM_FUNCTION = 2, RETURNS_INTEGER = 1, INTEGER_VALUE = 6, NO_DELAY = 1, THIS_CALL = 85, ARGUMENTS = 89 };
enum { SIMULATED_TIME = 2, MOST_FILES = 64, STALLED = 99 };

struct value { int format; union { int integer; double real; void *pointer; } as; };
struct moment { int type; unsigned high, low; double real; };
struct registration { int type, returns; const char *name; int (*call)(char *); void *compile, *size, *data; };

void *vpi_register_systf(const struct registration *);
void *vpi_handle(int, void *);
void *vpi_iterate(int, void *);
void *vpi_scan(void *);
int vpi_free_object(void *);
void vpi_get_value(void *, struct value *);
void *vpi_put_value(void *, struct value *, void *, int);
void vpi_get_time(void *, struct moment *);

static char buffer[1 << 16];
static int ticks_left;
static struct moment last_seen;

static void on_tick(int unused) {
    struct moment now = {SIMULATED_TIME, 0, 0, 0};
    (void)unused;
    vpi_get_time(NULL, &now);
    if (now.high == last_seen.high && now.low == last_seen.low) _exit(STALLED);
    if (--ticks_left < 0) _exit(1);
    last_seen = now;
}

static int next_integer(void *arguments) {
    struct value value = {INTEGER_VALUE, {0}};
    vpi_get_value(vpi_scan(arguments), &value);
    return value.as.integer;
}

static int split(char *unused) {
    void *call = vpi_handle(THIS_CALL, NULL), *arguments = vpi_iterate(ARGUMENTS, call);
    int number = next_integer(arguments), milliseconds = next_integer(arguments);
    int stall = next_integer(arguments), status = 0;
    off_t positions[MOST_FILES];
    (void)unused;
    vpi_free_object(arguments);

    printf("@@autochip fork %d\n", number);
    fflush(NULL);
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer); /* a talkative testbench would cost a system call a line */
    /* The copy shares the position in each file that the testbench has open. */
    for (int file = 3; file < MOST_FILES; file++) positions[file] = lseek(file, 0, SEEK_CUR);
    pid_t copy = fork();
    if (copy < 0) _exit(1);
    if (copy == 0) {
        struct timeval tick = {stall / 1000, stall % 1000 * 1000};
        struct itimerval ticks = {tick, tick};
        ticks_left = milliseconds / stall;
        last_seen.type = SIMULATED_TIME;
        vpi_get_time(NULL, &last_seen);
        signal(SIGPROF, on_tick);
        setitimer(ITIMER_PROF, &ticks, NULL);
    } else {
        while (waitpid(copy, &status, 0) < 0 && errno == EINTR) {}
        for (int file = 3; file < MOST_FILES; file++)
            if (positions[file] >= 0) lseek(file, positions[file], SEEK_SET);
        if (WIFEXITED(status) && WEXITSTATUS(status) == STALLED) printf("\n@@autochip stalled\n");
        printf("@@autochip join %d\n", number);
        fflush(stdout);
    }
    struct value result = {INTEGER_VALUE, {copy == 0}};
    vpi_put_value(call, &result, NULL, NO_DELAY);
    return 0;
}

static void announce(void) {
    static const struct registration function = {SYSTEM_FUNCTION, RETURNS_INTEGER, "$autochip_fork", split, 0, 0, 0};
    vpi_register_systf(&function);
}

void (*vlog_startup_routines[])(void) = {announce, NULL};
