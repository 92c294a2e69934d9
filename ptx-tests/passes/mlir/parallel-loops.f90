! CASE: -DBODY=t=a(i,j)+b(i+1);a(i,j)=t
! GAINS: "omp.parallel"
! CASE: -DBODY=a(i+1,j)=1;b(i)=a(i,j)
! KEEPS:
! CASE: -DBODY=a(i,j)=t;t=b(i)
! KEEPS:
! CASE: -DBODY=p(i)=1;a(i,j)=q(i+1)
! KEEPS:
subroutine run(a, b, p, q)
  integer :: a(9, 8), b(9), t, i, j
  integer, pointer :: p(:), q(:)
  !$omp target teams distribute private(t)
  do j = 1, 8
    t = 0
    !$omp simd
    do i = 1, 8
      BODY
    end do
  end do
end subroutine
