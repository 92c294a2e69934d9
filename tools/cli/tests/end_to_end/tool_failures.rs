//! What a user reads when `ptxas` or `nvlink` refuses a program.

use crate::session::Session;

#[test]
fn a_mistake_in_inline_assembly_is_quoted() {
    Session::new().refused(
        r#"cat >typo.c <<END
int main(void) {
#pragma omp target
  {
#ifdef __NVPTX__
    __asm__ volatile("membar.nowhere;");
#endif
  }
}
END
           devicertl cc typo.c"#,
        &[
            "the target region of `main` at line 2",
            "\n    membar.nowhere;",
        ],
    );
}

#[test]
fn too_much_shared_memory_is_named() {
    Session::new().refused(
        r#"cat >large.c <<END
#include <omp.h>
volatile char tile[60000];
#pragma omp allocate(tile) allocator(omp_pteam_mem_alloc)
#pragma omp declare target to(tile)
int main(int count, char **arguments) {
#pragma omp target
  tile[count] = 1;
}
END
           devicertl cc large.c"#,
        &["the target region of `main` at line 6 needs more shared memory"],
    );
}

#[test]
fn machine_code_that_needs_too_many_registers_is_named() {
    Session::new().refused(
        r#"cat >greedy.cu <<END
extern "C" __device__ void greedy(volatile double *data) {
  double live[48];
  for (int i = 0; i < 48; i++) live[i] = data[i];
  for (int i = 0; i < 48; i++) data[i] = live[47 - i];
}
END
           cat >team.c <<END
void greedy(double *);
int main(void) {
  double data[48];
#pragma omp target parallel thread_limit(1024)
  greedy(data);
}
END
           "$DEVICERTL_CUDA/bin/nvcc" -arch sm_90 -rdc=true -cubin greedy.cu
           devicertl cc team.c -Xoffload-linker greedy.cubin"#,
        &[
            "the target region of `main` at line 4 can call `greedy`",
            "lower the `thread_limit`",
        ],
    );
}
