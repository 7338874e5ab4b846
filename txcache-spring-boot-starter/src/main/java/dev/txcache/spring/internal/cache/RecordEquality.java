package dev.txcache.spring.internal.cache;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Field;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.asm.ClassReader;
import org.springframework.asm.ClassVisitor;
import org.springframework.asm.Handle;
import org.springframework.asm.MethodVisitor;
import org.springframework.asm.SpringAsmInfo;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/** Finds the records whose {@code equals} the compiler wrote, which only a class file shows. */
final class RecordEquality {
  /** Empty for a record that has an {@code equals} of its own. */
  private static final ClassValue<List<Field>> COMPARED =
      new ClassValue<>() {
        @Override
        protected List<Field> computeValue(Class<?> type) {
          if (!hasImplicitEquals(type)) {
            return List.of();
          }
          List<Field> fields =
              Arrays.stream(type.getRecordComponents())
                  .map(part -> requireNonNull(ReflectionUtils.findField(type, part.getName())))
                  .toList();
          return fields.stream().allMatch(Field::trySetAccessible) ? fields : List.of();
        }
      };

  private RecordEquality() {}

  static @Nullable List<?> componentsIfComparedByAll(Record record) {
    List<Field> fields = COMPARED.get(record.getClass());
    return fields.isEmpty()
        ? null
        : fields.stream().map(field -> ReflectionUtils.getField(field, record)).toList();
  }

  private static boolean hasImplicitEquals(Class<?> type) {
    boolean[] found = {false};
    MethodVisitor equals =
        new MethodVisitor(SpringAsmInfo.ASM_VERSION) {
          @Override
          public void visitInvokeDynamicInsn(
              String name, String descriptor, Handle bootstrap, Object... arguments) {
            found[0] |= bootstrap.getOwner().equals("java/lang/runtime/ObjectMethods");
          }
        };
    ClassVisitor methods =
        new ClassVisitor(SpringAsmInfo.ASM_VERSION) {
          @Override
          public @Nullable MethodVisitor visitMethod(
              int access, String name, String descriptor, String signature, String[] exceptions) {
            return name.equals("equals") ? equals : null;
          }
        };
    try (InputStream file = type.getResourceAsStream(ClassUtils.getClassFileName(type))) {
      new ClassReader(file).accept(methods, ClassReader.SKIP_DEBUG);
      return found[0];
    } catch (IOException noClassFile) {
      return false;
    }
  }
}
