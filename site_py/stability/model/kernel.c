// A SIMD matrix product, standing in for the BLAS that NumPy for WebAssembly lacks.
// `make kernel` compiles it to _kernel.so. Each cell is summed in NumPy's own order, with no fused
// multiply-add, so the result is NumPy's to the bit.

// The few parts of Python's stable ABI that we use, so that no headers are needed.
typedef struct PyObject PyObject;
typedef struct {
  char *buf;
  PyObject *obj;
  long len, itemsize;
  int readonly, ndim;
  char *format;
  long *shape, *strides, *suboffsets;
  void *internal;
} Py_buffer;
typedef struct { const char *name; void *function; int flags; const char *doc; } PyMethodDef;
typedef struct { long base[5]; const char *name, *doc; long size; PyMethodDef *methods; void *rest[4]; } PyModuleDef;
enum { PyBUF_STRIDES = 0x18, PyBUF_CONTIG = 0x9, METH_FASTCALL = 0x80, PYTHON_ABI_VERSION = 3 };
int PyObject_GetBuffer(PyObject *, Py_buffer *, int);
void PyBuffer_Release(Py_buffer *);
long PyLong_AsLong(PyObject *);
PyObject *PyBool_FromLong(long);
PyObject *PyModule_Create2(PyModuleDef *, int);

enum { COLUMNS = 8, MAX_TERMS = 256 };
typedef double Strip __attribute__((vector_size(COLUMNS * sizeof(double)), aligned(8)));
typedef struct { const char *data; long row_stride, column_stride; } Matrix;

static inline double at(Matrix x, long row, long column) {
  return *(const double *)(x.data + row * x.row_stride + column * x.column_stride);
}

// (rows, terms) times (terms, columns), in tiles of 2 by 8. Terms are added up `group` at a time,
// and then the groups in order.
static inline __attribute__((always_inline)) void product(
    Matrix a, Matrix b, double *out, long rows, long terms, long columns, long group) {
  Strip panel[MAX_TERMS];
  for (long column = 0; column < columns; column += COLUMNS) {
    for (long k = 0; k < terms; k++)
      for (long j = 0; j < COLUMNS; j++) ((double *)&panel[k])[j] = at(b, k, column + j);
    for (long row = 0; row < rows; row += 2) {
      Strip upper = {0}, lower = {0};
      for (long k = 0; k < terms; k += group) {
        Strip upper_part = at(a, row, k) * panel[k], lower_part = at(a, row + 1, k) * panel[k];
        for (long next = k + 1; next < k + group; next++) {
          upper_part += at(a, row, next) * panel[next];
          lower_part += at(a, row + 1, next) * panel[next];
        }
        upper += upper_part;
        lower += lower_part;
      }
      *(Strip *)(out + row * columns + column) = upper;
      *(Strip *)(out + (row + 1) * columns + column) = lower;
    }
  }
}

// Matrix number `index` of a stack of them.
static Matrix matrix(const Py_buffer *stack, long index) {
  const char *data = stack->buf;
  for (int axis = stack->ndim - 3; axis >= 0; index /= stack->shape[axis--])
    data += index % stack->shape[axis] * stack->strides[axis];
  return (Matrix){data, stack->strides[stack->ndim - 2], stack->strides[stack->ndim - 1]};
}

// False, with nothing written, unless the shapes suit the tiles.
static int products(const Py_buffer *a, const Py_buffer *b, Py_buffer *out, long group) {
  int last = a->ndim - 1;
  if (last < 1 || b->ndim != a->ndim || a->itemsize != 8 || b->itemsize != 8) return 0;
  long rows = a->shape[last - 1], terms = a->shape[last], columns = b->shape[last], count = 1;
  for (int axis = 0; axis < last - 1; count *= a->shape[axis++])
    if (a->shape[axis] != b->shape[axis]) return 0;
  if (b->shape[last - 1] != terms || out->len != count * rows * columns * 8) return 0;
  if (group != 1 && group != 4) return 0;
  if (rows % 2 || columns % COLUMNS || terms % group || terms > MAX_TERMS) return 0;
  for (long i = 0; i < count; i++) {
    double *target = (double *)out->buf + i * rows * columns;
    // With a constant group, each copy is unrolled.
    if (group == 1) product(matrix(a, i), matrix(b, i), target, rows, terms, columns, 1);
    else product(matrix(a, i), matrix(b, i), target, rows, terms, columns, 4);
  }
  return 1;
}

// multiply(a, b, out, group) -> whether it did
static PyObject *multiply(PyObject *module, PyObject *const *arguments, long count) {
  if (count != 4) return PyBool_FromLong(0);
  Py_buffer a = {0}, b = {0}, out = {0};
  PyObject *done = 0;
  if (!PyObject_GetBuffer(arguments[0], &a, PyBUF_STRIDES) &&
      !PyObject_GetBuffer(arguments[1], &b, PyBUF_STRIDES) &&
      !PyObject_GetBuffer(arguments[2], &out, PyBUF_CONTIG))
    done = PyBool_FromLong(products(&a, &b, &out, PyLong_AsLong(arguments[3])));
  PyBuffer_Release(&a);
  PyBuffer_Release(&b);
  PyBuffer_Release(&out);
  return done;
}

static PyMethodDef methods[] = {{"multiply", multiply, METH_FASTCALL}, {0}};
// The build defines SOURCE as this file's SHA-256, so that a test can tell a stale binary.
static PyModuleDef definition = {.name = "_kernel", .doc = SOURCE, .size = -1, .methods = methods};

__attribute__((visibility("default"))) PyObject *PyInit__kernel(void) {
  return PyModule_Create2(&definition, PYTHON_ABI_VERSION);
}
