! CASE: -cpp -DKIND=8 -latomic
! GAINS: @__atomic_load(i64 16,
! CASE: -cpp -DKIND=4 -latomic
! LACKS: @__atomic_load(i64 16,
subroutine run(z, copy)
  complex(KIND) :: z, copy
  !$omp target map(z, copy)
  !$omp atomic
  z = z + copy
  !$omp end target
end subroutine
