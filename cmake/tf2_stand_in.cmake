# The ROS wheels lack tf2_msgs. This builds its one message that we need into a private folder,
# where it can never shadow the real package.
include(ExternalProject)
set(tf2_prefix ${CMAKE_CURRENT_BINARY_DIR}/tf2_prefix)
ExternalProject_Add(tf2_stand_in
  SOURCE_DIR ${CMAKE_CURRENT_LIST_DIR}/tf2_msgs
  CMAKE_ARGS
    -DBUILD_TESTING=OFF
    -DCMAKE_INSTALL_PREFIX=${tf2_prefix}
    -DCMAKE_INSTALL_RPATH=$ORIGIN
    -DCMAKE_PROJECT_INCLUDE=${CMAKE_CURRENT_LIST_DIR}/ros_wheels.cmake
    -DPYTHON_INSTALL_DIR=python
    -DPython3_EXECUTABLE=${Python3_EXECUTABLE})
install(DIRECTORY ${tf2_prefix}/python/tf2_msgs/ ${tf2_prefix}/lib/
  DESTINATION ${python_dir}/${PROJECT_NAME}/stand_ins/tf2_msgs
  FILES_MATCHING PATTERN "*.py" PATTERN "*.so" PATTERN __pycache__ EXCLUDE)
