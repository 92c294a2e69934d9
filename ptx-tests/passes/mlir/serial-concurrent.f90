! CASE: -fdo-concurrent-to-openmp=device -DDATA
! REFUSES: serial-concurrent.f90:12: flang runs this `do concurrent` on the host
! CASE: -fdo-concurrent-to-openmp=device
! EXPLAINS: warning:
! CASE: -DDATA
! KEEPS:
subroutine run(a)
  integer :: a(8), i
#ifdef DATA
  !$omp target enter data map(to: a)
#endif
  do concurrent (i = 1:8)
    select case (a(i))
    case (1)
      a(i) = 2
    end select
  end do
end subroutine
