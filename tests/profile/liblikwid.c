/* A test double of LIKWID's GPU markers. It counts the entries into the last region of a triad,
 * and reports 1 ms and 500 bytes for each. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char tag[256];
static int ready, started, calls;

void nvmon_markerInit(void) { ready = 1; }

int nvmon_markerStartRegion(const char *name) {
    started = ready && strncmp(name, "triad", 5) == 0;
    return 0;
}

int nvmon_markerStopRegion(const char *name) {
    if (started) snprintf(tag, sizeof tag, "%s", name);
    calls += started;
    return 0;
}

void nvmon_markerClose(void) {
    FILE *file = fopen(getenv("LIKWID_NVMON_FILEPATH"), "w");
    fprintf(file, "1 1 1\n0:%s-0\n0 0 0 %d %e ", tag, calls, calls * 1e-3);
    if (strstr(getenv("LIKWID_NVMON_EVENTS"), "DRAM"))
        fprintf(file, "1 %e \n", calls * 500.0);
    else
        fprintf(file, "3 %e %e %e \n", 0.0, 0.0, 0.0);
    fclose(file);
}
