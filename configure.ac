# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# Finds the compiler and the libraries that the build needs.
AC_PREREQ([2.69])
AC_INIT([libibverbs-exp], [1.0.0])
AC_CONFIG_SRCDIR([include/infiniband/driver_exp.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([build-aux/m4])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_ARG_ENABLE([coverage], [AS_HELP_STRING([--enable-coverage], [instrument for "make coverage"])])
dnl Inlining would count one branch of the source once for each caller.
AS_IF([test "$enable_coverage" = yes],
      [COVERAGE_CFLAGS="--coverage -fprofile-update=atomic"
       : "${CFLAGS=-g -O0}"])
AC_SUBST([COVERAGE_CFLAGS])
AM_CONDITIONAL([COVERAGE], [test "$enable_coverage" = yes])

AC_PROG_CC
AC_PROG_CXX
AC_PROG_LN_S
AC_PROG_SED
AM_PROG_AR
LT_INIT([disable-static pic-only])

PKG_CHECK_MODULES([IBVERBS], [libibverbs >= 1.14])
PKG_CHECK_MODULES([LIBNL], [libnl-3.0 libnl-route-3.0])
# Warnings in these headers are not ours to fix.
LIBNL_CFLAGS=$(echo " $LIBNL_CFLAGS" | $SED "s/ -I/ -isystem /g")
PKG_CHECK_MODULES([JANSSON], [jansson])
PKG_CHECK_MODULES([ISAL], [libisal])
PKG_CHECK_MODULES([CHECK], [check >= 0.15], [have_check=yes], [have_check=no])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])
# Only a test uses Jerasure, whose headers find each other in a directory of their own.
AC_ARG_VAR([JERASURE_CFLAGS], [C compiler flags for Jerasure])
: "${JERASURE_CFLAGS=-isystem /usr/include/jerasure}"
AC_CHECK_LIB([Jerasure], [jerasure_matrix_encode], [have_jerasure=yes], [have_jerasure=no])
AM_CONDITIONAL([HAVE_JERASURE], [test "$have_jerasure" = yes])
PKG_CHECK_MODULES([RDMACM], [librdmacm], [have_rdmacm=yes], [have_rdmacm=no])
AM_CONDITIONAL([HAVE_RDMACM], [test "$have_rdmacm" = yes])

AS_CASE([$host_cpu], [x86_64], [ARCH_CFLAGS=-mcx16])
AC_SUBST([ARCH_CFLAGS])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [WERROR_CFLAGS=-Werror])
AC_SUBST([WERROR_CFLAGS])

AC_CONFIG_FILES([Makefile libibverbs-exp.pc:src/libibverbs-exp.pc.in])
AC_OUTPUT
