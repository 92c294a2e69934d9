! Output with a format has the form that flang's runtime gives it on the host.
! BUILDS: O3-lto
! RUN:
! PRINTS: [name  ab   de T]
! PRINTS: [  7-12   0042**  ]
! PRINTS: [  3.1420.500.500 -.25  2.*** -0.00]
! PRINTS: [  1.2346E+04 -1.000-120 0.000E+00  0.125D-02  6.02E+023  1.50E+00]
! PRINTS: [5 1.5 it's F  12.50     0.1000E+10  0.00     .667]
! PRINTS: [  1.0 -2.0      Inf-Inf     NaN]
! PRINTS: first   1, -20,
! PRINTS: 300,   4,
! PRINTS: all 1; -20; 300; 4; 5
! PRINTS: one line
! PRINTS: and the "next"
! RUN: tab
! STOPS: cannot write with `T` here in a format
program formatted_output
  implicit none
  real(8) :: zero
  integer :: table(5), choice
  table = [1, -20, 300, 4, 5]
  zero = 0
  choice = command_argument_count()
  !$omp target
  if (choice > 0) print '(t5, i1)', choice
  print '("[", a, 2x, a2, a5, l2, "]")', 'name', 'abc', 'de', .true.
  print '("[", i3, i0, 1x, i6.4, i2, i2.0, "]")', 7, -12, 42, 100, 0
  print "('[', f7.3, f5.3, f4.3, 1x, f0.2, f4.0, f3.1, f6.2, ']')", 3.14159d0, 0.5, 0.5, -0.25, 2.5, 99.9, -0.001
  write (*, 10) 12345.678d0, -1d-120, 0d0, 0.00125, 6.02d23, 1.5d0
10 format('[', es12.4, es11.3, e10.3, d11.3, es11.2e3, 1p, e10.2, ']')
  print '("[", g0, 1x, g0, 1x, g0, 1x, g0, g11.4, g11.4, g10.3, 1x, g0.3, "]")', 5, 1.5, 'it''s', .false., 12.5d0, 1d9, 0d0, 2d0 / 3
  print '("[", 2f5.1, f9.1, f4.1, es8.1, "]")', (1., -2.), 1 / zero, -1 / zero, zero / zero
  print '("first", 2(i4, :, ","))', table
  print '("all ", *(i0, :, "; "))', table
  write (*, '(a, /, a, 1x)', advance='no') 'one line', 'and'
  write (*, '(a, i2, " never")') "the ""next"""
  !$omp end target
end program
