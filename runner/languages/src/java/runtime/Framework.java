package faultlens;

import java.util.List;
import java.util.Map;

/** Lists and runs the tests of one test framework. A key identifies a test within its class. */
interface Framework {
    /**
     * The names of the class's tests by key, in execution order. An entry may expand to several tests when it
     * runs.
     */
    Map<String, String> listTests(Class<?> type) throws Throwable;

    /** Runs tests of one class, with one set-up of the class where the framework allows. */
    void runTests(Class<?> type, List<String> keys, Listener listener) throws Throwable;

    /** A failure or skip outside any test counts for all the tests of the run. */
    interface Listener {
        default void started(String key, String name) {}

        default void failed(Throwable error) {}

        default void skipped() {}

        default void finished() {}
    }
}
