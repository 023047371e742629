/* Enters the range "step" three times, for the real nsys to record. */
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

int main(void) {
    for (int i = 0; i < 3; i++) {
        nvtxRangePushA("step");
        usleep(5000);
        nvtxRangePop();
    }
    return 0;
}
