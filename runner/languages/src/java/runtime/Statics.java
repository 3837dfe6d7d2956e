package faultlens;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/**
 * Class initialisation that can be undone. Patched classes (statics.rs) call {@link #use} wherever
 * the JVM would initialise a class, so each cell initialises what it needs, as a new JVM would.
 */
public final class Statics {
    private static final MethodType NO_ARGUMENTS = MethodType.methodType(void.class);
    private static final Map<String, Integer> IDS_BY_NAME = new HashMap<>();
    private static final Queue<ClassState> INITIALISED_CLASSES = new ConcurrentLinkedQueue<>();
    private static final ClassState[] CLASS_STATES = readClassStates();
    private static final List<String> ANNOTATED_CLASS_NAMES = Resources.readLines("annotated");
    private static List<Class<?>> annotatedClasses;
    private static volatile boolean needsNewClasses;

    /** A class that has static state. */
    private static final class ClassState {
        final String name;
        final int parent;
        volatile boolean isReady;
        boolean isStarted, isFailureReported;
        Throwable failure;
        Class<?> type;
        MethodHandle initialiser, clearer;
        /** The constants of an enum's latest initialisation, once one has been checked. */
        volatile Object[] constants;

        ClassState(String name, int parent) {
            this.name = name;
            this.parent = parent;
        }
    }

    private Statics() {}

    /** Each line of the file has a class name, and the index of its nearest listed superclass or -1. */
    private static ClassState[] readClassStates() {
        List<ClassState> states = new ArrayList<>();
        for (String line : Resources.readLines("holders")) {
            String[] fields = line.split(" ");
            IDS_BY_NAME.put(fields[0], states.size());
            states.add(new ClassState(fields[0], Integer.parseInt(fields[1])));
        }
        return states.toArray(new ClassState[0]);
    }

    public static void use(int id) throws Throwable {
        ClassState state = CLASS_STATES[id];
        if (!state.isReady) ensureInitialised(state);
    }

    /** For a test class, whose fields a framework reaches by reflection. */
    static void use(Class<?> type) throws Throwable {
        for (; type != null; type = type.getSuperclass()) {
            Integer id = IDS_BY_NAME.get(type.getName());
            if (id != null) use(id);
        }
    }

    /** Called where an interface's field is read, since the JVM does not allow assigning it again. */
    public static void useFixed(int id) {
        requireNewClasses();
    }

    public static void requireNewClasses() {
        needsNewClasses = true;
    }

    /** Detects a constant that a cache has kept from an earlier initialisation of its enum. */
    public static void checkConstant(Enum<?> constant, int id) {
        ClassState state = CLASS_STATES[id];
        if (state.isReady) {
            if (state.constants == null) state.constants = state.type.getEnumConstants();
            if (state.constants[constant.ordinal()] != constant) requireNewClasses();
        } else if (!state.isStarted) {
            requireNewClasses();
        }
    }

    static boolean hasConstantsInAnnotations() {
        return !ANNOTATED_CLASS_NAMES.isEmpty();
    }

    /**
     * Called from the JVM's own class initialisation. It must not throw, or the class would be permanently
     * unusable.
     */
    public static void register(MethodHandles.Lookup lookup, int id) throws Throwable {
        ClassState state = CLASS_STATES[id];
        if (lookup.lookupClass().getClassLoader() != Statics.class.getClassLoader()) {
            // A test's own class loader has loaded another copy, which needs no reset.
            lookup.findStatic(lookup.lookupClass(), "$faultlens$initialise", NO_ARGUMENTS).invokeExact();
            return;
        }
        synchronized (state) {
            state.type = lookup.lookupClass();
            state.initialiser = lookup.findStatic(state.type, "$faultlens$initialise", NO_ARGUMENTS);
            state.clearer = lookup.findStatic(state.type, "$faultlens$clear", NO_ARGUMENTS);
            initialise(state);
        }
    }

    private static void ensureInitialised(ClassState state) throws Throwable {
        if (state.type == null) Class.forName(state.name, true, Statics.class.getClassLoader());
        synchronized (state) {
            initialise(state);
            if (state.failure == null) return;
            if (state.isFailureReported) throw new NoClassDefFoundError("Could not initialize class " + state.name);
            state.isFailureReported = true;
            throw state.failure instanceof Error ? state.failure : new ExceptionInInitializerError(state.failure);
        }
    }

    /** As in the JVM, the initialising thread sees the class partly initialised, and other threads wait. */
    private static void initialise(ClassState state) {
        synchronized (state) {
            if (state.isStarted || state.initialiser == null) return;
            state.isStarted = true;
            INITIALISED_CLASSES.add(state);
            try {
                if (state.parent >= 0) use(state.parent);
                state.initialiser.invokeExact();
                state.isReady = true;
            } catch (Throwable failure) {
                state.failure = failure;
            }
        }
    }

    /** Returns whether the cell used state that only a new class loader can reset. */
    static boolean reset() throws Throwable {
        boolean usedEnum = false;
        for (ClassState state; (state = INITIALISED_CLASSES.poll()) != null; ) {
            state.clearer.invokeExact();
            state.isReady = state.isStarted = state.isFailureReported = false;
            state.failure = null;
            state.constants = null;
            usedEnum |= state.type.isEnum();
            if (state.type.isEnum()) Internals.clearEnumConstants(state.type);
        }
        if (usedEnum) clearAnnotations();
        boolean usedStaleState = needsNewClasses;
        needsNewClasses = false;
        return usedStaleState;
    }

    private static void clearAnnotations() {
        if (annotatedClasses == null) {
            annotatedClasses = new ArrayList<>();
            for (String name : ANNOTATED_CLASS_NAMES) {
                try {
                    annotatedClasses.add(Class.forName(name, false, Statics.class.getClassLoader()));
                } catch (ClassNotFoundException | LinkageError unloadable) {
                    // No test of this module can load it either.
                }
            }
        }
        annotatedClasses.forEach(Internals::clearAnnotations);
    }
}
