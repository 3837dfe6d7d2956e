package faultlens;

import java.io.FileDescriptor;
import java.lang.reflect.Field;
import sun.misc.Unsafe;

/** Private fields of the JDK. Opening their packages instead would open them to tests too. */
final class Internals {
    private static final Unsafe UNSAFE;
    private static final long DESCRIPTOR_OFFSET, ENUM_CONSTANTS_OFFSET, ENUM_DIRECTORY_OFFSET;
    private static final String[] ANNOTATION_CACHE_NAMES = {"annotationData", "annotationType", "reflectionData"};
    private static final long[] ANNOTATION_CACHE_OFFSETS = new long[ANNOTATION_CACHE_NAMES.length];

    static {
        try {
            Field instance = Unsafe.class.getDeclaredField("theUnsafe");
            instance.setAccessible(true);
            UNSAFE = (Unsafe) instance.get(null);
            DESCRIPTOR_OFFSET = UNSAFE.objectFieldOffset(FileDescriptor.class.getDeclaredField("fd"));
            ENUM_CONSTANTS_OFFSET = UNSAFE.objectFieldOffset(Class.class.getDeclaredField("enumConstants"));
            ENUM_DIRECTORY_OFFSET = UNSAFE.objectFieldOffset(Class.class.getDeclaredField("enumConstantDirectory"));
            for (int index = 0; index < ANNOTATION_CACHE_OFFSETS.length; index++) {
                ANNOTATION_CACHE_OFFSETS[index] = UNSAFE.objectFieldOffset(Class.class.getDeclaredField(ANNOTATION_CACHE_NAMES[index]));
            }
        } catch (ReflectiveOperationException error) {
            throw new IllegalStateException("this JDK is not supported", error);
        }
    }

    private Internals() {}

    static FileDescriptor createDescriptor(int number) {
        FileDescriptor descriptor = new FileDescriptor();
        UNSAFE.putInt(descriptor, DESCRIPTOR_OFFSET, number);
        return descriptor;
    }

    /** Makes the JVM parse the annotations of the class and of its members again. */
    static void clearAnnotations(Class<?> type) {
        for (long offset : ANNOTATION_CACHE_OFFSETS) UNSAFE.putObjectVolatile(type, offset, null);
    }

    static void clearEnumConstants(Class<?> enumType) {
        UNSAFE.putObjectVolatile(enumType, ENUM_CONSTANTS_OFFSET, null);
        UNSAFE.putObjectVolatile(enumType, ENUM_DIRECTORY_OFFSET, null);
    }
}
