package faultlens;

import static faultlens.TraceHeader.MUTANT_INFECTED;
import static faultlens.TraceHeader.MUTANT_REACHED;
import static faultlens.TraceHeader.PREDICATE_FALSE;
import static faultlens.TraceHeader.PREDICATE_TRUE;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.util.Arrays;
import java.util.List;

/**
 * What instrumented code calls. It reads and writes the trace buffer, whose offsets are in
 * the generated class {@code TraceHeader}.
 *
 * <p>A site's {@code choices} hold five bits for the original, then five for each of its mutants,
 * which are numbered from {@code first}. Overloads leave the operands' types to the compiler.
 *
 * <p>In the launcher, {@link #beginCell} and {@link #finishCell} delimit each cell. In a child JVM nothing
 * calls them: the class reads the options when it is initialised, and writes its results incrementally.
 */
public final class Probe {
    private static final int CHOICE_BITS = 5;
    private static final int CHOICE_MASK = (1 << CHOICE_BITS) - 1;
    private static final int MAX_MUTANTS_PER_SITE = 5;
    /** A child JVM adds its steps to the trace buffer at this interval. */
    private static final long STEPS_PER_FLUSH = 1024;

    private static ByteBuffer buffer;
    private static int linesOffset, predicatesOffset, mutantsOffset, callsOffset;

    private static int activeMutant = -1, forcedPredicate = -1;
    /** The sites whose first mutant lies in this range take the slow path. */
    private static int firstArmed = -1, lastArmed = -1;
    /** A copy of the trace buffer's flags, which is quicker to read. */
    private static byte[] flags;
    private static boolean isTracing, tracesMutants;
    private static boolean isChild = true;
    private static int callCapacity;
    private static long steps, flushedSteps, maxSteps, callDigest;
    private static volatile long stepLimit = Long.MAX_VALUE;
    private static volatile boolean stepLimitExceeded;

    /** Thrown at every step past the limit, so that catching it does not help. */
    private static final class StepLimitError extends Error {
        private static final long serialVersionUID = 1;

        StepLimitError() {
            super("too many steps", null, false, false);
            stepLimitExceeded = true;
            if (isChild) buffer.putInt(TraceHeader.STEP_LIMIT_EXCEEDED, 1);
        }
    }

    static {
        List<String> settings = Resources.readLines("record");
        if (!settings.isEmpty()) {
            mapBuffer(settings);
            readOptions();
        }
    }

    private Probe() {}

    /** {@code settings} are the offsets of the trace buffer's four arrays, then its path. */
    private static void mapBuffer(List<String> settings) {
        try (RandomAccessFile file = new RandomAccessFile(settings.get(4), "rw")) {
            buffer = file.getChannel().map(FileChannel.MapMode.READ_WRITE, 0, file.length());
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
        buffer.order(ByteOrder.nativeOrder());
        linesOffset = Integer.parseInt(settings.get(0));
        predicatesOffset = Integer.parseInt(settings.get(1));
        mutantsOffset = Integer.parseInt(settings.get(2));
        callsOffset = Integer.parseInt(settings.get(3));
        flags = new byte[callsOffset];
    }

    static void beginCell() {
        isChild = false;
        if (buffer != null) readOptions();
    }

    private static void readOptions() {
        activeMutant = buffer.getInt(TraceHeader.ACTIVE_MUTANT) - 1;
        forcedPredicate = buffer.getInt(TraceHeader.FORCED_PREDICATE) - 1;
        isTracing = buffer.getInt(TraceHeader.TRACE_LEVEL) != TraceHeader.LEVEL_NONE;
        tracesMutants = buffer.getInt(TraceHeader.TRACES_MUTANTS) != 0;
        firstArmed = tracesMutants ? 0 : activeMutant - MAX_MUTANTS_PER_SITE + 1;
        lastArmed = tracesMutants ? Integer.MAX_VALUE : activeMutant;
        if (isTracing) Arrays.fill(flags, (byte) 0);
        callCapacity = buffer.getInt(TraceHeader.CALL_CAPACITY);
        steps = callDigest = 0;
        stepLimitExceeded = false;
        long limit = buffer.getLong(TraceHeader.STEP_LIMIT);
        maxSteps = limit < 0 ? Long.MAX_VALUE : limit;
        stepLimit = isChild ? 0 : maxSteps;
    }

    /** After this call, every step in the program throws, on any thread. */
    static void stopThreads() {
        stepLimit = -1;
    }

    static void finishCell() {
        if (buffer == null) return;
        isTracing = tracesMutants = false;
        addToCounter(TraceHeader.STEP_COUNT, steps);
        addToCounter(TraceHeader.CALL_DIGEST, callDigest);
        if (stepLimitExceeded) buffer.putInt(TraceHeader.STEP_LIMIT_EXCEEDED, 1);
        stopThreads();
    }

    /** The steps and the digests of a test's JVMs add up. */
    private static void addToCounter(int offset, long amount) {
        buffer.putLong(offset, buffer.getLong(offset) + amount);
    }

    public static void step() {
        if (++steps > stepLimit) handleStepLimit();
    }

    private static void handleStepLimit() {
        if (!isChild || steps > maxSteps) throw new StepLimitError();
        addToCounter(TraceHeader.STEP_COUNT, steps - flushedSteps);
        flushedSteps = steps;
        stepLimit = Math.min(steps + STEPS_PER_FLUSH, maxSteps);
    }

    public static void enter(int function) {
        step();
        if (isTracing) recordCall(function);
    }

    private static void recordCall(int function) {
        long digest = (Long.rotateLeft(callDigest, 23) ^ (function + 1)) * 0x9E3779B97F4A7C15L;
        if (isChild) addToCounter(TraceHeader.CALL_DIGEST, digest - callDigest);
        callDigest = digest;
        if (callCapacity == 0) return;
        int count = buffer.getInt(TraceHeader.CALL_COUNT);
        if (count < callCapacity) buffer.putInt(callsOffset + 4 * count, function);
        if (count <= callCapacity) buffer.putInt(TraceHeader.CALL_COUNT, count + 1);
    }

    /** Returns true, so that it can be joined to a condition with {@code &&}. */
    public static boolean line(int line) {
        if (isTracing) setFlag(linesOffset + line, TraceHeader.LINE_COVERED);
        return true;
    }

    public static boolean predicate(int predicate, boolean value) {
        return isTracing || forcedPredicate >= 0 ? recordPredicate(predicate, value) : value;
    }

    private static boolean recordPredicate(int predicate, boolean value) {
        if (isTracing) setFlag(predicatesOffset + predicate, value ? PREDICATE_TRUE : PREDICATE_FALSE);
        return forcedPredicate >> 1 == predicate ? (forcedPredicate & 1) != 0 : value;
    }

    /** Whether mutant {@code id} is active. It counts as infected whenever it is reached. */
    public static boolean chosen(int id) {
        if (tracesMutants) setFlag(mutantsOffset + id, MUTANT_INFECTED);
        return activeMutant == id;
    }

    private static void setFlag(int offset, int flag) {
        if ((flags[offset] & flag) == 0) writeFlag(offset, flag);
    }

    private static synchronized void writeFlag(int offset, int flag) {
        flags[offset] |= flag;
        buffer.put(offset, (byte) (buffer.get(offset) | flag));
    }

    static boolean isArmed(int first) {
        return first <= lastArmed && first >= firstArmed;
    }

    private static int selectChoice(int first, int choices) {
        int index = activeMutant - first;
        int choice = index >= 0 && index < MAX_MUTANTS_PER_SITE ? choices >> CHOICE_BITS * (index + 1) & CHOICE_MASK : 0;
        return choice == 0 ? choices & CHOICE_MASK : choice;
    }

    /** Each choice is a truth table, and {@code row} is the bit that applies. */
    private static boolean evaluateTruthTable(int first, int choices, int row) {
        if (tracesMutants) {
            for (int remaining = choices >> CHOICE_BITS, id = first; remaining != 0; remaining >>= CHOICE_BITS, id++) {
                setFlag(mutantsOffset + id, ((remaining ^ choices) & row) != 0 ? MUTANT_INFECTED : MUTANT_REACHED);
            }
        }
        return (selectChoice(first, choices) & row) != 0;
    }

    public static boolean decide(int first, int choices, boolean value) {
        return isArmed(first) ? evaluateTruthTable(first, choices, value ? 2 : 1) : value;
    }

    public static boolean compare(int first, int choices, long left, long right) {
        return evaluateTruthTable(first, choices, left < right ? 1 : left == right ? 2 : 4);
    }

    public static boolean compare(int first, int choices, float left, float right) {
        return compare(first, choices, (double) left, (double) right);
    }

    public static boolean compare(int first, int choices, double left, double right) {
        return evaluateTruthTable(first, choices, left < right ? 1 : left == right ? 2 : left > right ? 4 : 8);
    }

    public static boolean operate(int first, int choices, boolean left, boolean right) {
        return mutateIntegers(first, choices, left ? 1 : 0, right ? 1 : 0, false) != 0;
    }

    public static int operate(int first, int choices, int left, int right) {
        return (int) mutateIntegers(first, choices, left, right, false);
    }

    public static long operate(int first, int choices, long left, long right) {
        return mutateIntegers(first, choices, left, right, true);
    }

    public static float operate(int first, int choices, float left, float right) {
        return (float) mutateFloats(first, choices, left, right, false);
    }

    public static double operate(int first, int choices, double left, double right) {
        return mutateFloats(first, choices, left, right, true);
    }

    public static int shift(int first, int choices, int left, long right) {
        return (int) mutateIntegers(first, choices, left, right, false);
    }

    public static long shift(int first, int choices, long left, long right) {
        return mutateIntegers(first, choices, left, right, true);
    }

    /** Turns an expression into a statement. */
    public static void discard(Object value) {}

    public static void discard(double value) {}

    private static long mutateIntegers(int first, int choices, long left, long right, boolean is64Bit) {
        if (tracesMutants) {
            int original = choices & CHOICE_MASK;
            for (int remaining = choices >> CHOICE_BITS, id = first; remaining != 0; remaining >>= CHOICE_BITS, id++) {
                if (flags[mutantsOffset + id] >= MUTANT_INFECTED) continue;
                int replacement = remaining & CHOICE_MASK;
                boolean differs = right == 0 && (isDivision(original) || isDivision(replacement))
                        || applyOperation(replacement, left, right, is64Bit) != applyOperation(original, left, right, is64Bit);
                setFlag(mutantsOffset + id, differs ? MUTANT_INFECTED : MUTANT_REACHED);
            }
        }
        return applyOperation(selectChoice(first, choices), left, right, is64Bit);
    }

    private static double mutateFloats(int first, int choices, double left, double right, boolean is64Bit) {
        if (tracesMutants) {
            double original = applyOperation(choices & CHOICE_MASK, left, right, is64Bit);
            for (int remaining = choices >> CHOICE_BITS, id = first; remaining != 0; remaining >>= CHOICE_BITS, id++) {
                if (flags[mutantsOffset + id] >= MUTANT_INFECTED) continue;
                double mutated = applyOperation(remaining & CHOICE_MASK, left, right, is64Bit);
                boolean differs = Double.compare(mutated, original) != 0;
                setFlag(mutantsOffset + id, differs ? MUTANT_INFECTED : MUTANT_REACHED);
            }
        }
        return applyOperation(selectChoice(first, choices), left, right, is64Bit);
    }

    private static boolean isDivision(int operation) {
        return operation == 4 || operation == 5;
    }

    /** The numbers are those of OPERATIONS in sites/choices.rs. */
    private static long applyOperation(int operation, long left, long right, boolean is64Bit) {
        long value;
        switch (operation) {
            case 1: value = left + right; break;
            case 2: value = left - right; break;
            case 3: value = left * right; break;
            case 4: value = left / right; break;
            case 5: value = left % right; break;
            case 6: value = left & right; break;
            case 7: value = left | right; break;
            case 8: value = left ^ right; break;
            case 9: value = is64Bit ? left << right : (int) left << right; break;
            case 10: value = is64Bit ? left >> right : (int) left >> right; break;
            case 11: value = is64Bit ? left >>> right : (int) left >>> right; break;
            case 12: value = -left; break;
            case 13: value = ~left; break;
            default: value = left;
        }
        return is64Bit ? value : (int) value;
    }

    /** A double has enough precision that rounding the result to a float gives the float operation's result. */
    private static double applyOperation(int operation, double left, double right, boolean is64Bit) {
        double value;
        switch (operation) {
            case 1: value = left + right; break;
            case 2: value = left - right; break;
            case 3: value = left * right; break;
            case 4: value = left / right; break;
            case 5: value = left % right; break;
            case 12: value = -left; break;
            default: value = left;
        }
        return is64Bit ? value : (float) value;
    }
}
