# The tests give HiGHS only small cases, and optimising it would take most of its build.
set(CMAKE_CXX_FLAGS_RELEASE "-O0 -DNDEBUG" CACHE STRING "" FORCE)
