# Read after a makefile that automake generated. `faultlens-list` prints what `make check` would run
# in that directory, as lines of fields separated by `|`.

faultlens_prerequisites = $(check_LIBRARIES) $(check_LTLIBRARIES) $(check_PROGRAMS) $(check_SCRIPTS) \
    $(check_DATA) $(TESTS)

# In these, $1 is a test, and $2 the prefix of its variables, such as SH_ for SH_LOG_COMPILER.
faultlens_extension = $(filter $(TEST_EXTENSIONS),$(suffix $1))
faultlens_prefix = $(if $(faultlens_extension),$(shell echo $(suffix $1) | tr -d . | tr a-z A-Z)_)
faultlens_base = $(if $(faultlens_extension),$(basename $1),$1)
faultlens_expects_failure = $(if $(filter $1 ./$1 $(srcdir)/$1,$(XFAIL_TESTS)),yes,no)
faultlens_hard_errors = $(if $(DISABLE_HARD_ERRORS),no,$(if $(TEST_SUITE_LOG),yes,no))
faultlens_custom_driver = $(if $(filter %/test-driver,$($2LOG_DRIVER)),,$($2LOG_DRIVER))
faultlens_protocol = $(if $(TEST_SUITE_LOG),$(if $(faultlens_custom_driver),driver,parallel),serial)

faultlens_setup = srcdir=$(srcdir); export srcdir; f=$1; \
    if test -f ./$1; then dir=./; elif test -f $1; then dir=; else dir=$(srcdir)/; fi;
faultlens_parallel_setup = $(faultlens_setup) tst=$$dir$$f; b=$(faultlens_base); log=$$b.log; \
    $(AM_TESTS_ENVIRONMENT) $(TESTS_ENVIRONMENT)
faultlens_program = $($2LOG_COMPILE) "$$tst" $(AM_TESTS_FD_REDIRECT)

faultlens_serial_command = $(faultlens_setup) tst=$1; $(TESTS_ENVIRONMENT) $$dir$$tst $(AM_TESTS_FD_REDIRECT)
faultlens_parallel_command = $(faultlens_parallel_setup) $(faultlens_program)
faultlens_driver_command = mkdir -p $(dir $1); rm -f $(faultlens_base).trs; \
    ( $(faultlens_parallel_setup) $($2LOG_DRIVER) --test-name "$$f" --log-file $$b.log --trs-file $$b.trs \
    --color-tests no --enable-hard-errors $(faultlens_hard_errors) --expect-failure $(faultlens_expects_failure) \
    $(AM_$2LOG_DRIVER_FLAGS) $($2LOG_DRIVER_FLAGS) -- $(faultlens_program) ) >/dev/null && cat $(faultlens_base).trs

faultlens_fields = $1|$(faultlens_base)|$(faultlens_protocol)|$(faultlens_expects_failure)|$(faultlens_hard_errors)
faultlens_line = faultlens-test|$(faultlens_fields)|$(faultlens_$(faultlens_protocol)_command)

faultlens-programs: $(faultlens_prerequisites)
faultlens-list:
	@:$(info faultlens-subdirectories|$(SUBDIRS))
	@:$(if $(strip $(faultlens_prerequisites)),$(info faultlens-prerequisites))
	@:$(foreach test,$(TESTS),$(info $(call faultlens_line,$(test),$(call faultlens_prefix,$(test)))))
