/* The runtime of an instrumented C program. Every instrumented file includes it, so the build
   needs no new library or flag. It includes nothing itself. Its definitions are weak: each
   executable and shared library keeps one copy. Local names end in an underscore, to avoid the
   program's macros. runtime.rs prepends `struct flens_header` and the FLENS_ constants that are
   used but not defined here. */
#ifdef __cplusplus
#error "only C can be instrumented"
#endif

#define FLENS_WEAK __attribute__((weak, visibility("hidden")))
#define FLENS_SLOW __attribute__((weak, visibility("hidden"), noinline, cold))
/* Steps are counted locally, and added to the trace buffer in batches of this size. */
#define FLENS_STEPS_PER_FLUSH 1024

typedef unsigned long long flens_u64;

/* The state that the fast paths read. A probe or mutant is armed, and takes the slow path, while
   it has something left to record. The active mutant is always armed. */
FLENS_WEAK struct flens_state {
    int steps_until_flush_, traces_calls_, is_attached_;
    unsigned active_mutant_;
    struct flens_header *header_;
    unsigned char lines_[FLENS_PREDICATES_OFFSET - FLENS_LINES_OFFSET];
    unsigned char predicates_[FLENS_MUTANTS_OFFSET - FLENS_PREDICATES_OFFSET];
    unsigned char armed_[FLENS_MUTANT_COUNT + 4];
} flens_state;

__attribute__((weak, visibility("default"))) __thread struct flens_thread {
    unsigned depth_, lines_[FLENS_MAX_FRAMES];
    flens_u64 call_digest_;
} flens_thread;

#define FLENS_BUFFER_BYTE(offset) ((unsigned char *)flens_state.header_ + (offset))
#define FLENS_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* ---- Startup and termination ---- */

struct flens_sigaction {
    void (*handler_)(int);
    unsigned long mask_[128 / sizeof(long)];
    int flags_;
    void (*restorer_)(void);
};
extern long flens_syscall(long, ...) __asm__("syscall");
extern int flens_sigaction(int, const struct flens_sigaction *, struct flens_sigaction *) __asm__("sigaction");
extern int flens_raise(int) __asm__("raise");
FLENS_WEAK char flens_signal_stack[65536];

/* Records the crash and its stack, and raises the same signal again. */
FLENS_SLOW void flens_handle_crash(int signal_) {
    struct flens_header *header_ = flens_state.header_;
    unsigned frame_, depth_ = flens_thread.depth_;
    if (!header_->crash_kind_) {
        header_->crash_kind_ = signal_ == FLENS_SIGABRT && depth_ == 0 ? FLENS_CRASH_TEST_ABORTED : FLENS_CRASH_IN_PROGRAM;
        for (frame_ = 0; frame_ < depth_ && frame_ < FLENS_MAX_FRAMES; frame_++)
            header_->stack_[frame_] = flens_thread.lines_[(depth_ - 1 - frame_) % FLENS_MAX_FRAMES];
        header_->frame_count_ = frame_;
    }
    flens_raise(signal_);
}

/* An existing handler, such as a sanitiser's, is kept. */
FLENS_SLOW void flens_install_crash_handlers(void) {
    static const int signals_[] = {FLENS_FAULT_SIGNALS, FLENS_SIGABRT};
    struct { void *base_; int flags_; unsigned long size_; } old_stack_,
        stack_ = {flens_signal_stack, 0, sizeof flens_signal_stack};
    struct flens_sigaction old_action_, action_ = {flens_handle_crash, {0}, FLENS_SIGNAL_FLAGS, 0};
    unsigned index_;
    if (flens_syscall(FLENS_SIGALTSTACK, &stack_, &old_stack_) == 0 && old_stack_.base_)
        flens_syscall(FLENS_SIGALTSTACK, &old_stack_, 0L);
    for (index_ = 0; index_ < sizeof signals_ / sizeof *signals_; index_++)
        if (flens_sigaction(signals_[index_], &action_, &old_action_) == 0 && old_action_.handler_)
            flens_sigaction(signals_[index_], &old_action_, 0);
}

/* Maps the trace buffer. If there is none, as during the build, the program behaves as the
   original. The path is compiled in, because a test may clear the environment. */
FLENS_SLOW void flens_attach(void) {
    struct flens_header *header_;
    long descriptor_, address_;
    if (flens_state.is_attached_) return;
    flens_state.is_attached_ = 1;
    descriptor_ = flens_syscall(FLENS_OPENAT, (long)FLENS_AT_FDCWD, FLENS_BUFFER_PATH, (long)FLENS_O_RDWR);
    if (descriptor_ < 0) return;
    address_ = flens_syscall(FLENS_MMAP, 0L, (long)FLENS_BUFFER_SIZE, (long)FLENS_READ_WRITE,
                            (long)FLENS_MAP_SHARED, descriptor_, 0L);
    flens_syscall(FLENS_CLOSE, descriptor_);
    if (address_ == -1) return;
    flens_state.header_ = header_ = (struct flens_header *)address_;
    flens_state.traces_calls_ = header_->trace_level_ == FLENS_LEVEL_CALLS;
    if (header_->trace_level_ != FLENS_LEVEL_NONE) {
        __builtin_memset(flens_state.lines_, 1, sizeof flens_state.lines_);
        __builtin_memset(flens_state.predicates_, !header_->traces_only_lines_ || header_->forced_predicate_,
                         sizeof flens_state.predicates_);
    }
    flens_state.active_mutant_ = header_->active_mutant_;
    if (header_->traces_mutants_) __builtin_memset(flens_state.armed_, 1, FLENS_MUTANT_COUNT);
    if (header_->active_mutant_ - 1 < FLENS_MUTANT_COUNT) flens_state.armed_[header_->active_mutant_ - 1] = 1;
    flens_install_crash_handlers();
}

/* The first step attaches too, so that mutants work in the program's own constructors. */
__attribute__((constructor(101))) static void flens_start(void) { flens_attach(); }

/* When the step limit is exceeded, kills the test's whole process group, so that a script cannot
   continue. */
FLENS_SLOW void flens_flush_steps(void) {
    struct flens_header *header_;
    flens_state.steps_until_flush_ = FLENS_STEPS_PER_FLUSH;
    flens_attach();
    header_ = flens_state.header_;
    if (header_ && __sync_add_and_fetch(&header_->step_count_, FLENS_STEPS_PER_FLUSH) > header_->step_limit_) {
        header_->step_limit_exceeded_ = 1;
        flens_syscall(FLENS_KILL, 0L, (long)FLENS_SIGKILL);
    }
}

#define FLENS_STEP (FLENS_UNLIKELY(--flens_state.steps_until_flush_ < 0) ? flens_flush_steps() : (void)0)

/* ---- Calls, lines and predicates ---- */

/* Each thread hashes its own sequence of calls. The trace buffer holds the sum of the digests of
   all prefixes, which does not depend on how threads and processes interleave. */
FLENS_SLOW void flens_record_call(unsigned function_) {
    struct flens_header *header_ = flens_state.header_;
    flens_u64 digest_ = (flens_thread.call_digest_ + function_ + 1) * 0x9e3779b97f4a7c15ULL;
    flens_thread.call_digest_ = digest_ ^= digest_ >> 32;
    flens_thread.lines_[(flens_thread.depth_ - 1) % FLENS_MAX_FRAMES] = -1;
    __sync_fetch_and_add(&header_->call_digest_, digest_);
    if (header_->call_capacity_ && header_->call_count_ <= header_->call_capacity_) {
        unsigned index_ = __sync_fetch_and_add(&header_->call_count_, 1);
        if (index_ < header_->call_capacity_) ((unsigned *)FLENS_BUFFER_BYTE(FLENS_CALLS_OFFSET))[index_] = function_;
    }
}

/* Setting the depth here corrects it after a longjmp. */
FLENS_SLOW void flens_record_line(unsigned line_, unsigned frame_) {
    *FLENS_BUFFER_BYTE(FLENS_LINES_OFFSET + line_) = FLENS_LINE_COVERED;
    flens_thread.lines_[frame_ % FLENS_MAX_FRAMES] = line_;
    flens_thread.depth_ = frame_ + 1;
    flens_state.lines_[line_] = flens_state.traces_calls_;
}

FLENS_SLOW void flens_set_flag(unsigned offset_, unsigned char flag_) {
    if (!(*FLENS_BUFFER_BYTE(offset_) & flag_)) __sync_fetch_and_or(FLENS_BUFFER_BYTE(offset_), flag_);
}

FLENS_SLOW int flens_record_predicate(unsigned predicate_, int value_) {
    unsigned forced_ = flens_state.header_->forced_predicate_ - 1;
    flens_set_flag(FLENS_PREDICATES_OFFSET + predicate_, value_ ? FLENS_PREDICATE_TRUE : FLENS_PREDICATE_FALSE);
    if (forced_ / 2 == predicate_) return forced_ % 2;
    if (*FLENS_BUFFER_BYTE(FLENS_PREDICATES_OFFSET + predicate_) == (FLENS_PREDICATE_FALSE | FLENS_PREDICATE_TRUE))
        flens_state.predicates_[predicate_] = 0;
    return value_;
}

__attribute__((always_inline)) static __inline__ void flens_leave_frame(const unsigned *frame_) {
    flens_thread.depth_ = *frame_;
}

#define FLENS_ENTER(function) \
    const unsigned flens_frame __attribute__((cleanup(flens_leave_frame))) = flens_thread.depth_++; \
    FLENS_STEP; \
    if (FLENS_UNLIKELY(flens_state.traces_calls_)) flens_record_call(function)
#define FLENS_LINE(line) (FLENS_UNLIKELY(flens_state.lines_[line]) ? flens_record_line(line, flens_frame) : (void)0)
#define FLENS_PREDICATE(predicate, value) \
    (FLENS_UNLIKELY(flens_state.predicates_[predicate]) ? flens_record_predicate(predicate, value) : value)

/* ---- Mutants ----

   A site's mutants have consecutive ids from `first`. A slow path runs either for the active
   mutant or, if none is active, to record which are reached and which would change a value. */

typedef unsigned __attribute__((aligned(1), may_alias)) flens_unaligned_u32;
#define FLENS_ARMED(mutant) FLENS_UNLIKELY(flens_state.armed_[mutant])
/* The mask is for a little-endian machine. */
#define FLENS_ANY_ARMED(first, count) \
    FLENS_UNLIKELY(*(flens_unaligned_u32 *)&flens_state.armed_[first] & ~0u >> 8 * (4 - count))
#define FLENS_ACTIVE_MUTANT_INDEX(first) (flens_state.active_mutant_ - 1 - (first))

/* Returns whether the mutant is active. If none is, records it as reached or infected. */
FLENS_SLOW int flens_visit_mutant(unsigned mutant_, int is_infected_) {
    if (flens_state.active_mutant_) return flens_state.active_mutant_ == mutant_ + 1;
    flens_set_flag(FLENS_MUTANTS_OFFSET + mutant_, is_infected_ ? FLENS_MUTANT_INFECTED : FLENS_MUTANT_REACHED);
    if (is_infected_) flens_state.armed_[mutant_] = 0;
    return 0;
}

#define FLENS_MEET(mutant, infected) (FLENS_ARMED(mutant) && flens_visit_mutant(mutant, infected))
#define FLENS_CHOSEN(mutant) FLENS_MEET(mutant, 1)

/* Only the compiler knows the operands' types. This stores in the object file the mask of the
   site's mutants that would compile; see notes.rs. */
#define FLENS_NOTE(first, valid) \
    enum { flens_valid = valid }; \
    static const unsigned char flens_note[] __attribute__((used)) = { \
        'F', 'L', 'E', 'N', 'S', 1, 2, first & 255, first >> 8 & 255, first >> 16 & 255, first >> 24, flens_valid}

#define FLENS_IS_INTEGER(x) (__builtin_classify_type(x) >= 1 && __builtin_classify_type(x) <= 4 && sizeof(x) <= 8)
#define FLENS_IS_POINTER(x) (__builtin_classify_type(x) == 5)
#define FLENS_IS_REAL(x) (__builtin_classify_type(x) == 8 && sizeof(x) <= 8)

FLENS_SLOW flens_u64 flens_select_literal(unsigned first_, flens_u64 original_,
                                          flens_u64 first_value_, flens_u64 second_value_) {
    return flens_visit_mutant(first_, 1) ? first_value_ : flens_visit_mutant(first_ + 1, 1) ? second_value_ : original_;
}

#define FLENS_LITERAL(first, original, first_value, second_value) \
    (FLENS_ANY_ARMED(first, 2) \
         ? (__typeof__(original))flens_select_literal(first, original, first_value, second_value) : original)

/* `tables` has four bits for each mutant: its value if less, equal, greater, and unordered. */
FLENS_SLOW int flens_mutate_comparison(unsigned first_, unsigned valid_mask_, unsigned tables_,
                                       int value_, unsigned order_) {
    for (order_ = order_ ? order_ : 8; tables_; valid_mask_ >>= 1, tables_ >>= 4, first_++) {
        int mutated_ = (tables_ & order_) != 0;
        if (!(valid_mask_ & 1)) flens_state.armed_[first_] = 0;
        if (flens_state.armed_[first_] && flens_visit_mutant(first_, mutated_ != value_)) return mutated_;
    }
    return value_;
}

#define FLENS_COMPARE(first, count, on_numbers, on_pointers, tables, l, op, r) \
    FLENS_NOTE(first, FLENS_IS_POINTER(l) || FLENS_IS_POINTER(r) ? on_pointers : on_numbers); \
    FLENS_ANY_ARMED(first, count) \
        ? flens_mutate_comparison(first, flens_valid, tables, l op r, (l < r) | (l == r) << 1 | (l > r) << 2) \
        : l op r

/* Computes the operation as the CPU does for a type of abs(`size_`) bytes. A negative `size_`
   means signed. */
FLENS_SLOW flens_u64 flens_apply_operator(char op_, int size_, flens_u64 left_, flens_u64 right_) {
    unsigned shift_ = right_ & (size_ == 4 || size_ == -4 ? 31 : 63);
    flens_u64 result_;
    switch (op_) {
    case '+': result_ = left_ + right_; break;
    case '-': result_ = left_ - right_; break;
    case '*': result_ = left_ * right_; break;
    case '/': result_ = size_ > 0 ? left_ / right_
                      : size_ == -4 ? (int)left_ / (int)right_ : (long long)left_ / (long long)right_; break;
    case '%': result_ = size_ > 0 ? left_ % right_
                      : size_ == -4 ? (int)left_ % (int)right_ : (long long)left_ % (long long)right_; break;
    case '&': result_ = left_ & right_; break;
    case '|': result_ = left_ | right_; break;
    case '^': result_ = left_ ^ right_; break;
    case '<': result_ = left_ << shift_; break;
    default: result_ = size_ > 0 ? left_ >> shift_ : (flens_u64)((long long)left_ >> shift_);
    }
    return size_ == 4 || size_ == -4 ? (unsigned)result_ : result_;
}

/* `ops` names the original operator, then each mutant's. */
FLENS_SLOW flens_u64 flens_mutate_integers(unsigned first_, const char *ops_, int size_, flens_u64 left_, flens_u64 right_) {
    unsigned index_;
    flens_u64 value_;
    if (flens_state.active_mutant_)
        return flens_apply_operator(ops_[1 + FLENS_ACTIVE_MUTANT_INDEX(first_)], size_, left_, right_);
    /* A division may trap, so its mutants are recorded as reached first. */
    if (right_ == 0 || right_ == ~0ULL)
        for (index_ = 0; ops_[index_ + 1]; index_++) flens_visit_mutant(first_ + index_, 0);
    value_ = flens_apply_operator(ops_[0], size_, left_, right_);
    for (index_ = 0; ops_[index_ + 1]; index_++) {
        char op_ = ops_[index_ + 1];
        int may_trap_ = (op_ == '/' || op_ == '%') && (right_ == 0 || right_ == ~0ULL);
        if (flens_state.armed_[first_ + index_])
            flens_visit_mutant(first_ + index_, may_trap_ || flens_apply_operator(op_, size_, left_, right_) != value_);
    }
    return value_;
}

/* Rounding the double result to float gives the float result exactly. */
FLENS_SLOW double flens_mutate_reals(unsigned first_, const char *ops_, double left_, double right_) {
    unsigned index_;
    char op_ = ops_[0];
    for (index_ = 0; ops_[index_ + 1] && ops_[index_ + 1] != '%'; index_++)
        if (flens_visit_mutant(first_ + index_, 1)) op_ = ops_[index_ + 1];
    if (ops_[index_ + 1]) flens_state.armed_[first_ + index_] = 0;
    return op_ == '+' ? left_ + right_ : op_ == '-' ? left_ - right_ : op_ == '*' ? left_ * right_ : left_ / right_;
}

/* Integers accept every replacement, reals all but the last (%), and a pointer with an offset only
   the first, which is the opposite sign. */
#define FLENS_ARITHMETIC(first, count, ops, l, op, r) \
    FLENS_NOTE(first, FLENS_IS_POINTER(l) ? FLENS_IS_INTEGER(r) : FLENS_IS_POINTER(r) ? 0 \
                      : FLENS_IS_INTEGER(l op r) ? 15 : FLENS_IS_REAL(l op r) ? 7 : 0); \
    typedef __typeof__(__builtin_choose_expr(flens_valid > 1, l op r, 0)) flens_number; \
    flens_valid > 1 && FLENS_ANY_ARMED(first, count) \
        ? (__typeof__(l op r))__builtin_choose_expr(flens_valid == 7, \
              flens_mutate_reals(first, ops, (flens_number)l, (flens_number)r), \
              flens_mutate_integers(first, ops, ((flens_number)-1 < 0 ? -1 : 1) * (int)sizeof(flens_number), \
                             (flens_number)l, (flens_number)r)) \
        : l op __builtin_choose_expr(flens_valid == 1, FLENS_MEET(first, r != 0) ? -(long)r : (long)r, r)

/* Returns 0, or 1 + the value to return instead. `value` is 0 or 1, 2 for any other, and -1 before
   it is known; a value with side effects is then taken to differ. */
FLENS_SLOW int flens_mutate_return(unsigned first_, unsigned valid_mask_, int is_pure_, int value_) {
    int constant_;
    for (constant_ = 0; constant_ < 2; constant_++) {
        if (!(valid_mask_ >> constant_ & 1)) flens_state.armed_[first_ + constant_] = 0;
        else if (flens_visit_mutant(first_ + constant_, value_ < 0 ? !is_pure_ : value_ != constant_)) return 1 + constant_;
    }
    return 0;
}

/* These two macros enclose a returned expression, of which `copy` is an uninstrumented copy. */
#define FLENS_BEFORE_RETURN(first, pure, copy) \
    typedef __typeof__(((void)0, copy)) flens_type; \
    FLENS_NOTE(first, FLENS_IS_POINTER(*(flens_type *)0) ? 1 \
                      : FLENS_IS_INTEGER(*(flens_type *)0) || FLENS_IS_REAL(*(flens_type *)0) ? 3 : 0); \
    int flens_replacement = FLENS_ANY_ARMED(first, 2) ? flens_mutate_return(first, flens_valid, pure, -1) : 0; \
    flens_type flens_result = flens_replacement ? (flens_type){flens_replacement - 1} :
#define FLENS_AFTER_RETURN(first, pure) \
    __auto_type flens_scalar = __builtin_choose_expr(flens_valid != 0, flens_result, 0); \
    if (pure && FLENS_ANY_ARMED(first, 2)) /* A real zero may be negative. */ \
        flens_mutate_return(first, flens_valid, 1, \
                            FLENS_IS_REAL(flens_scalar) || (flens_u64)flens_scalar > 1 ? 2 : !!flens_scalar); \
    flens_result
