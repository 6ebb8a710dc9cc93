! pmutool.h's four calls for Fortran. Compile this file with the program; there is nothing to link.
!
!     use pmutool
!     call pmutool_region_begin("solve")
!
! Trailing blanks are not part of a name. See pmutool-regions(7).
module pmutool
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: pmutool_region_begin, pmutool_region_end, pmutool_pause, pmutool_resume

  ! As in pmutool.h, which says why confstr(3) is asked.
  integer(c_int), parameter :: agent_key = int(z'706d7574', c_int)
  integer, parameter :: begin_call = 1, end_call = 2, pause_call = 3, longest_name = 255

  ! Without OpenMP, threads that ask at the same time all write the same values.
  type(c_funptr), volatile, save :: calls(3) = c_null_funptr
  logical, volatile, save :: asked = .false.
  !$omp threadprivate(calls, asked)

  interface
    function confstr(key, answer, size) bind(c)
      import
      integer(c_int), value :: key
      type(c_funptr), intent(inout) :: answer(*)
      integer(c_size_t), value :: size
      integer(c_size_t) :: confstr
    end function
  end interface

  abstract interface
    subroutine takes_name(name) bind(c)
      import
      character(kind=c_char), intent(in) :: name(*)
    end subroutine

    subroutine takes_change(change) bind(c)
      import
      integer(c_int), value :: change
    end subroutine
  end interface

contains

  recursive function agent_call(which)
    integer, intent(in) :: which
    type(c_funptr) :: agent_call, answer(3)

    if (asked) then
      agent_call = calls(which)
    else
      answer = c_null_funptr
      if (confstr(agent_key, answer, 3 * c_sizeof(answer(1))) /= 0) answer = c_null_funptr
      calls = answer
      asked = .true.
      agent_call = answer(which)
    end if
  end function

  recursive subroutine call_with_name(which, name)
    integer, intent(in) :: which
    character(*), intent(in) :: name
    character(longest_name + 2, c_char) :: text
    procedure(takes_name), pointer :: hook
    integer :: length

    if (.not. c_associated(agent_call(which))) return
    call c_f_procpointer(agent_call(which), hook)
    length = min(len_trim(name), longest_name + 1)
    text(:length) = name
    text(length + 1:length + 1) = c_null_char
    call hook(text)
  end subroutine

  recursive subroutine change_pause(change)
    integer(c_int), intent(in) :: change
    procedure(takes_change), pointer :: hook

    if (.not. c_associated(agent_call(pause_call))) return
    call c_f_procpointer(agent_call(pause_call), hook)
    call hook(change)
  end subroutine

  recursive subroutine pmutool_region_begin(name)
    character(*), intent(in) :: name

    call call_with_name(begin_call, name)
  end subroutine

  recursive subroutine pmutool_region_end(name)
    character(*), intent(in) :: name

    call call_with_name(end_call, name)
  end subroutine

  recursive subroutine pmutool_pause()
    call change_pause(1_c_int)
  end subroutine

  recursive subroutine pmutool_resume()
    call change_pause(-1_c_int)
  end subroutine
end module
