! CASE: -DFORMAT='(i0)'
! GAINS: @_FortranAioOutputInteger32_formatted
! CASE: -DFORMAT=*
! KEEPS:
subroutine run(n)
  !$omp declare target
  print FORMAT, n
end subroutine
