! CASE:
! GAINS: <unknown>
! The JIT's image is not for NVIDIA's assembler.
! CASE: -Xoffload-linker --lto-emit-llvm
! KEEPS:
subroutine run(a)
  integer :: a
  !$omp target map(a)
  a = 1
  !$omp end target
end subroutine
